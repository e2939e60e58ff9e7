// What the bridge tells a page. views.py and pages.py write it. Bars count from 0, and times are in quarter notes.

type Bars = [first: number, afterLast: number];
type Value = string | number | boolean | null | [string, string, number];

interface Control {
  help: string;
  kind: string;
  low?: number;
  high?: number;
  whole?: boolean;
  auto?: boolean;
  longest?: number;
}

interface Table {
  controls: Record<string, Control>;
  parts: string[];
  styles: string[];
  keys: string[];
  sectionNames: string[];
  kit: number[][];
  suffixes: string[];
  largestFile: number;
}

interface Section {
  bar: number;
  name: string;
  kind: string;
}

interface Settings {
  bar: number;
  values: Record<string, Value>;
  auto: string[];
}

/** Lists of numbers arrive as base64. A note is four of them: start, length, pitch and velocity. */
interface Song<Numbers = Float32Array> {
  title: string;
  tune: string;
  bars: number;
  beats: Numbers;
  barLines: Numbers;
  notes: Record<string, Numbers>;
  kept: string[];
  chords: [text: string, isUsers: boolean][];
  sections: Section[];
  settings: Settings[];
  stale: number[];
  canUndo: boolean;
  canRedo: boolean;
}

interface Status<Numbers = Float32Array> {
  state: string;
  playing: boolean;
  rolling: boolean;
  clock: string;
  tempo: number | null;
  metre: string;
  bar: number;
  beat: number;
  place: number;
  rate: number;
  loop: [number, number] | null;
  key: string;
  chord: string;
  next_chord: string;
  active: boolean[];
  soloed: string[];
  kept: Record<string, number>;
  notes_arrive: boolean;
  clock_arrives: boolean;
  loading: boolean;
  unsaved: string;
  midi_in: string;
  midi_out: string;
  osc: string;
  sound: "off" | "starting" | "on" | "failed";
  guide: boolean;
  link_peers: number | null;
  fresh: Numbers;
}

interface RecentSong {
  file: string;
  changed: number;
  title: string;
  tune: string;
  bars: number;
  style: string;
}

interface Messages {
  table: Table;
  song: Song<string>;
  status: Status<string>;
  error: { text: string; control: string };
  suggestions: { bar: number; names: string[] };
  saved: { file: string };
  tracks: { name: string; tracks: { name: string; notes: number; drums: boolean }[] };
  opened: { melody: number[]; bars: string };
  recent: { songs: RecentSong[] };
  done: object; // a command that asked to be confirmed was not refused
  download: { name: string };
  // The page's own.
  content: Blob;
  disconnected: string;
}
