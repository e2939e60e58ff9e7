// Play, loop and the playhead.

import { find, setText } from "./dom.js";
import { send, store } from "./store.js";
import { onPaint, pixels, repaint, roll, stretchOver } from "./timeline.js";

const LONGEST_GUESS_MS = 400; // past the bridge's latest word

const [play, loop, playhead, loopRange] = ["#play", "#loop", "#playhead", "#loop-range"].map((id) => find(id));
let wasInView = true;

export const playOrStop = () => send(store.status.rolling ? "stop" : "play");

export function rewind() {
  send("locate", 1);
  roll.scrollLeft = 0;
}

/** With other bars selected than those that loop, it loops those. */
export function toggleLoop() {
  const [first, end] = store.selection ?? [0, store.song.bars];
  const wanted = [first, end].map((bar) => store.song.barLines[bar]);
  const turnsOff = store.status.loop && (!store.selection || String(wanted) === String(store.status.loop));
  if (turnsOff || !end) send("loop");
  else send("loop", first + 1, end);
}

function placeNow() {
  const { place, rate, rolling, loop } = store.status;
  const ahead = rolling
    ? place + (Math.min(performance.now() - store.statusAt, LONGEST_GUESS_MS) / 1000) * rate
    : place;
  return Math.max(loop && place < loop[1] && ahead >= loop[1] ? ahead - loop[1] + loop[0] : ahead, 0);
}

/** The view turns the page with the playhead, unless the user has scrolled away from it. */
function movePlayhead() {
  const x = pixels(placeNow());
  const isInView = x >= roll.scrollLeft && x < roll.scrollLeft + roll.clientWidth;
  playhead.style.transform = `translateX(${x}px)`;
  if (store.status.rolling && wasInView && !isInView && roll.scrollLeft === lastScroll) roll.scrollLeft = x - 24;
  else wasInView = isInView || !store.status.rolling;
  lastScroll = roll.scrollLeft;
}
let lastScroll = 0;
let isAnimating = false;

function animate() {
  movePlayhead();
  isAnimating = store.status.rolling;
  if (isAnimating) requestAnimationFrame(animate);
}

onPaint(() => {
  const { loop } = store.status;
  loopRange.hidden = !loop;
  if (loop) stretchOver(loopRange, pixels(loop[0]), pixels(loop[1]));
  if (!isAnimating) animate();
});

let drawn = "";

export function showTransport() {
  const { status } = store;
  play.ariaLabel = status.rolling ? "Stop" : "Play";
  play.querySelector("use")?.setAttribute("href", status.rolling ? "#i-stop" : "#i-play");
  loop.setAttribute("aria-pressed", String(Boolean(status.loop)));
  setText(find("#position"), `${status.bar + 1}.${status.beat + 1}`);
  setText(find("#song-key"), status.key || "–");
  setText(find("#chord"), status.chord || "–");
  setText(find("#next-chord"), status.next_chord ? `then ${status.next_chord}` : "chord");
  const seen = String([status.rolling || status.place, status.loop, status.soloed, status.fresh]);
  if (seen !== drawn) repaint();
  drawn = seen;
}

play.addEventListener("click", playOrStop);
loop.addEventListener("click", toggleLoop);
find("#rewind").addEventListener("click", rewind);
