// Starting a song: from a file, or from one that was saved.

import { on, request } from "./connection.js";
import { closeDialogs, show, toast } from "./dialogs.js";
import { find, make, setText } from "./dom.js";
import { setChore } from "./status.js";
import { send, shownSettings, store } from "./store.js";

const chooser = find("#file", HTMLInputElement);
const tracksDialog = find("#tracks-dialog", HTMLDialogElement);
const barring = find("#barring", HTMLFormElement);
const tracksButton = find("#show-tracks");
/** @type {Messages["tracks"]["tracks"]} */
let tracks = [];
/** @type {Record<string, string>} By the track's number. */
let roles = {};
let asked = ""; // the choices that the song was last opened with
let purpose = "open";

/** @param {File} file */
function upload(file) {
  const { largestFile } = store.table;
  if (file.size > largestFile)
    return toast(`${file.name} is larger than the limit of ${largestFile / 2 ** 20} MB`, "problem");
  const reader = new FileReader();
  reader.onerror = () => toast(`${file.name} cannot be read`, "problem");
  reader.onload = () => {
    const content = String(reader.result).split(",").pop();
    closeDialogs();
    if (purpose === "like") return request({ like: file.name, content, bars: store.selection });
    setChore("Reading the file");
    request({ upload: file.name, content });
  };
  reader.readAsDataURL(file);
}

/** @param {string} wanted */
function chooseFile(wanted) {
  purpose = wanted;
  Object.assign(chooser, { value: "", accept: store.table.suffixes.join() });
  chooser.click();
}

function showTracks() {
  const names = [
    ["", "not used"],
    ["melody", "the melody"],
    ["harmony", "gives the chords"],
  ];
  const choices = [...names, ...store.table.parts.map((part) => [part, `my own ${part}`])];
  const rows = tracks.map((track, index) => {
    const menu = make("select", {}, ...choices.map(([role, text]) => new Option(text, role)));
    menu.value = roles[index + 1] ?? "";
    const name = make("span", {}, track.name || (track.drums ? "Drums" : `Track ${index + 1}`));
    return make(
      "label",
      {},
      make("span", { className: "track" }, name, make("small", {}, `${track.notes} notes`)),
      menu,
    );
  });
  find("#tracks").replaceChildren(...rows);
  show(tracksDialog);
}

const choices = () => ({ open: roles, barring: Object.fromEntries(new FormData(barring)) });

function useTracks() {
  const menus = [...find("#tracks").querySelectorAll("select")];
  roles = Object.fromEntries(menus.map((menu, index) => [index + 1, menu.value]).filter(([, role]) => role));
  if (JSON.stringify(choices()) === asked) closeDialogs();
  else request(choices());
}

on("tracks", (file) => {
  [tracks, roles] = [file.tracks, {}];
  find("#tracks-heading").textContent = file.name;
  barring.reset();
  request(choices());
});

on("opened", ({ melody, bars }) => {
  const wasGuessed = !Object.keys(roles).length;
  for (const track of melody) roles[track + 1] = "melody";
  asked = JSON.stringify(choices());
  setChore("");
  closeDialogs();
  tracksButton.hidden = false;
  setText(find("#bars-found"), bars);
  if (wasGuessed && (tracks.length > 1 || bars)) showTracks();
});

on("error", () => setChore(""));

on("recent", ({ songs }) => {
  const others = songs.filter((own) => own.bars && own.tune !== store.song.tune);
  /** @param {RecentSong} song */
  const row = (song) => {
    const when = new Date(1000 * song.changed).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const facts = [
      make("b", {}, song.title || "Untitled"),
      make("span", {}, `${song.bars} bars, ${song.style}`),
      make("small", {}, when),
    ];
    return make("button", { type: "button", onclick: () => reopen(song) }, ...facts);
  };
  for (const list of document.querySelectorAll(".recent")) {
    list.replaceChildren(...(others.length ? [make("h3", {}, "Recent songs"), ...others.map(row)] : []));
  }
});

/** @param {RecentSong} song */
function reopen(song) {
  closeDialogs();
  tracksButton.hidden = true;
  request({ reopen: song.file });
}

export function showStart() {
  const { song, status } = store;
  const [empty, isEmpty] = [find("#empty"), !song.bars && !status.rolling && find("#keyboard").hidden];
  if (isEmpty && empty.hidden) request({ recent: true });
  empty.hidden = !isEmpty;
  setText(find("#way-daw"), status.midi_in && `Or send a track and MIDI clock from your DAW to “${status.midi_in}”.`);
}

find("#open").addEventListener("click", () => {
  request({ recent: true });
  show(find("#open-dialog", HTMLDialogElement));
});
for (const id of ["#choose-file", "#way-file"]) find(id).addEventListener("click", () => chooseFile("open"));
find("#way-chords").addEventListener("click", () => find('[data-control="chords"]').focus());
find("#like").addEventListener("click", () => (shownSettings().values.like ? send("like") : chooseFile("like")));
find("#tracks-done").addEventListener("click", useTracks);
tracksButton.addEventListener("click", showTracks);
chooser.addEventListener("change", () => chooser.files?.length && upload(chooser.files[0]));

addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.toggle("dropping", event.dataTransfer?.types.includes("Files"));
});
addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dropping"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  purpose = "open";
  if (event.dataTransfer?.files.length) upload(event.dataTransfer.files[0]);
});
