// Work goes on while the server is away, and a notice says so.

const CONNECTION_STATE = "data-test-connection-state";
const SERVER_AWAY = "The server does not answer. You can go on typing; nothing is lost.";
/** Streamlit mends a dropped connection by itself, mostly sooner than this. */
const AWAY_AFTER_MS = 1_000;

export function watchConnection({ notices, server }) {
  const app = document.querySelector(`[${CONNECTION_STATE}]`);
  if (!app) return;
  let timer = null;
  new MutationObserver(() => {
    if (app.getAttribute(CONNECTION_STATE) !== "CONNECTED") {
      timer ??= setTimeout(() => notices.set("connection", SERVER_AWAY, "info"), AWAY_AFTER_MS);
      return;
    }
    clearTimeout(timer);
    timer = null;
    notices.set("connection", null);
    if (server.isInFlight) server.ask();
  }).observe(app, { attributeFilter: [CONNECTION_STATE] });
}
