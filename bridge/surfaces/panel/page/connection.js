// The socket to the bridge. It is opened again whenever it closes.

const RETRY_MS = 700;

/** @type {Map<string, ((content: never) => void)[]>} */
const handlers = new Map();
/** @type {WebSocket | undefined} */
let socket;

/**
 * @template {keyof Messages} Kind
 * @param {Kind} kind @param {(content: Messages[Kind]) => void} handler
 */
export function on(kind, handler) {
  handlers.set(kind, [...(handlers.get(kind) ?? []), handler]);
}

/** @param {string} kind @param {unknown} content */
function deliver(kind, content) {
  for (const handler of handlers.get(kind) ?? []) handler(/** @type {never} */ (content));
}

export function connect() {
  socket = new WebSocket(new URL("socket", location.href.replace(/^http/, "ws")));
  socket.onmessage = ({ data }) => {
    if (data instanceof Blob) deliver("content", data);
    else for (const [kind, content] of Object.entries(JSON.parse(data))) deliver(kind, content);
  };
  socket.onclose = ({ reason }) => {
    deliver("disconnected", reason);
    setTimeout(connect, RETRY_MS);
  };
}

/** @param {object} message */
export function request(message) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
}
