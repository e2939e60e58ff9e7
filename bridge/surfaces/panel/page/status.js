// What the band is doing, what arrives, and whether the bridge is there at all.

import { on } from "./connection.js";
import { closeDialogs } from "./dialogs.js";
import { capitalised, find, make, setText } from "./dom.js";
import { store } from "./store.js";

const GONE =
  "This page goes on when the bridge answers. If you have started it again, open the address that it printed.";

const offline = find("#offline");
let chore = "";
let signals = "";

/** Work that this page waits for, or "". @param {string} text */
export function setChore(text) {
  chore = text;
  if (store.song && store.status) showStatus();
}

/** @returns {[name: string, isOn: boolean, detail: string][]} */
function signalsNow() {
  const { status } = store;
  const clock = status.link_peers === null ? status.clock || "Clock" : `Link, peers: ${status.link_peers}`;
  return [
    ["Notes", status.notes_arrive, status.notes_arrive ? "Notes arrive" : "No notes arrive"],
    [
      capitalised(clock),
      status.rolling || status.clock_arrives || Boolean(status.link_peers),
      status.clock_arrives ? "MIDI clock arrives" : "No MIDI clock arrives",
    ],
    [status.midi_in ? `In: ${status.midi_in}` : "No MIDI in", Boolean(status.midi_in), "The melody's port"],
    [status.midi_out ? `Out: ${status.midi_out}` : "No MIDI out", Boolean(status.midi_out), "The band's port"],
    [status.osc ? `OSC ${status.osc.split(":")[1]}` : "No OSC", Boolean(status.osc), status.osc],
  ];
}

export function showStatus() {
  const { song, status } = store;
  const onlyMidi = status.playing && status.sound === "off" && status.midi_out && !status.state.startsWith("Silent");
  setText(find("#state"), status.state + (onlyMidi ? `, into ${status.midi_out}. To hear it here, turn on Sound` : ""));
  find("#state").classList.toggle("sounding", status.playing && !status.state.startsWith("Silent"));
  const arranging = song.stale.length ? `Arranging ${song.stale.length} bar${song.stale.length > 1 ? "s" : ""}` : "";
  const busy = chore || (status.loading ? "Loading" : status.sound === "starting" ? "Starting the sound" : arranging);
  for (const [id, text] of Object.entries({ "#busy": busy, "#unsaved": capitalised(status.unsaved) })) {
    setText(find(id), text);
    find(id).hidden = !text;
  }
  const now = signalsNow();
  if (signals !== String(now)) {
    signals = String(now);
    const lamp = () => make("i", { className: "lamp" });
    find("#signals").replaceChildren(
      ...now.map(([name, isOn, title]) => make("span", { title, className: isOn ? "active" : "" }, lamp(), name)),
    );
  }
  setText(find("#title"), song.title || (song.bars ? "Untitled" : "hcdmg"));
  document.title = song.title ? `${song.title} – hcdmg` : "hcdmg";
  find('[data-control="undo"]', HTMLButtonElement).disabled = !song.canUndo;
  find('[data-control="redo"]', HTMLButtonElement).disabled = !song.canRedo;
}

on("status", () => {
  offline.hidden = true;
  find("#app").inert = false;
});

on("disconnected", (reason) => {
  closeDialogs();
  setChore("");
  setText(find("h2", HTMLElement, offline), "Not connected to the bridge");
  setText(find("p", HTMLElement, offline), reason || GONE);
  offline.hidden = false;
  find("#app").inert = true;
});
