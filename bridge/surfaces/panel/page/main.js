// Joins the page's parts to the store, and connects.

import { buildBand, showBand, showStyles } from "./band.js";
import { connect } from "./connection.js";
import { bindControls, showControls } from "./controls.js";
import { showStart } from "./opening.js";
import { showStatus } from "./status.js";
import { store, watch } from "./store.js";
import { repaint, resize, showBeginning } from "./timeline.js";
import { showTransport } from "./transport.js";
import "./exporting.js";
import "./lanes.js";
import "./notes.js";
import "./shortcuts.js";

/** @type {string | undefined} */
let tune;

watch([], () => {
  buildBand();
  bindControls();
});
watch(["table"], showStyles);
watch(["song"], () => {
  resize();
  if (tune !== store.song.tune && (tune === undefined || !store.status.rolling)) showBeginning();
  tune = store.song.tune;
});
watch(["selection"], repaint);
watch(["status"], showTransport);
for (const show of [showBand, showControls, showStatus, showStart])
  watch(["table", "song", "status", "selection"], show);
connect();
