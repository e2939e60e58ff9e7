// Getting the result out.

import { ROWS } from "./band.js";
import { on, request } from "./connection.js";
import { showNear, toast } from "./dialogs.js";
import { capitalised, find, make } from "./dom.js";
import { setChore } from "./status.js";
import { barsText, store } from "./store.js";

const KEEP_MS = 60_000; // a browser may ask where to save before it reads the file

const dialog = find("#export-dialog", HTMLDialogElement);
const [bars, part] = ["#export-bars", "#export-part"].map((id) => find(id, HTMLSelectElement));
let name = "";

part.append(new Option("All", ""), ...ROWS.map((own) => new Option(capitalised(own), own)));

find("#export").addEventListener("click", () => {
  const selected = store.selection ? [new Option(barsText(store.selection), "selection")] : [];
  bars.replaceChildren(new Option("Whole song", ""), ...selected);
  bars.value = store.selection && store.selection[1] - store.selection[0] > 1 ? "selection" : "";
  const { left, bottom } = find("#export").getBoundingClientRect();
  showNear(dialog, left, bottom);
});

for (const kind of ["mid", "wav"]) {
  find(`#download-${kind}`).addEventListener("click", () => {
    request({ download: kind, part: part.value, bars: bars.value ? store.selection : null });
    setChore("Making the file");
    dialog.close();
  });
}

on("download", (file) => {
  name = file.name;
});

on("content", (content) => {
  const href = URL.createObjectURL(content);
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_MS);
  setChore("");
});

find('[data-control="save"]').addEventListener("click", () => dialog.close());

on("saved", ({ file }) => {
  const reveal = make("button", { type: "button", onclick: () => request({ reveal: true }) }, "Show in folder");
  toast(`Saved ${file}`, "notice", reveal);
});
