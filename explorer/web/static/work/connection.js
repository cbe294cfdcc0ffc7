// Work goes on while the server is away. Streamlit says that it is in a modal dialog, which would
// take the keys of a person who is typing, so a notice stands in for that.

const CONNECTION_STATE = "data-test-connection-state";
const SERVER_AWAY = "The server does not answer. You can go on typing; nothing is lost.";

export function watchConnection({ root, notices, server }) {
  let left = null;
  root.addEventListener("focusout", ({ target }) => {
    left = target;
    setTimeout(() => {
      left = null;
    });
  });
  const app = document.querySelector(`[${CONNECTION_STATE}]`);
  if (!app) return;
  new MutationObserver(() => {
    const dialog = document.querySelector("[data-testid=stDialog]");
    if (dialog?.querySelector("h2")?.textContent !== "Connection error") return;
    const focused = root.getRootNode().activeElement ?? left;
    dialog.querySelector("[aria-label=Close]")?.click();
    const focus = () => focused?.focus({ preventScroll: true });
    queueMicrotask(focus); // after React has closed it, and before the next key
    setTimeout(focus);
    notices.set("connection", SERVER_AWAY, "info");
  }).observe(document.body, { childList: true });
  new MutationObserver(() => {
    if (app.getAttribute(CONNECTION_STATE) !== "CONNECTED") return;
    notices.set("connection", null);
    if (server.isInFlight) server.ask();
  }).observe(app, { attributeFilter: [CONNECTION_STATE] });
}
