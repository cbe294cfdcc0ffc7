// The stepper's keys. They work wherever the focus is, unless what has it needs them.

const USES_KEYS =
  "textarea, select, input:not([type=checkbox], .slider), [role=tab], [role=radio], canvas";
const USES_SPACE = "button, summary, a, input[type=checkbox]";
const NEXT_PANE = { both: "diff", diff: "graph", graph: "both" };

const goes = (name, withShift = name) => {
  return (stepper, event) => stepper.move(event.shiftKey ? withShift : name);
};
const ANYWHERE = {
  ArrowLeft: goes("previous", "previousPass"),
  ArrowRight: goes("next", "nextPass"),
};
/** Not on Streamlit's own widgets. */
const ON_THE_STEPPER = {
  Home: goes("first"),
  End: goes("last"),
  " ": (stepper) => stepper.player.toggle(),
  p: (stepper) => stepper.view.togglePresenting(),
  g: ({ view }) => view.set({ pane: NEXT_PANE[view.settings.pane] }),
  "?": (stepper) => stepper.part("keys").togglePopover(),
};
const PRESENTING = {
  PageUp: goes("previous"), // what a clicker sends
  PageDown: (stepper, event) => stepper.lesson.clickedOn(event.repeat),
  f: (stepper) => stepper.presenter.toggleFullScreen(),
  "+": (stepper) => stepper.presenter.grow(1),
  "=": (stepper) => stepper.presenter.grow(1),
  "-": (stepper) => stepper.presenter.grow(-1),
};
const ON_THE_LIST = { ArrowUp: goes("previous"), ArrowDown: goes("next") };

function back(stepper) {
  stepper.hover.close();
  if (stepper.part("keys").matches(":popover-open")) return;
  if (stepper.selected) stepper.deselect();
  else stepper.view.set({ present: "" });
}

export function pressKey(stepper, event) {
  const target = event.composedPath()[0];
  if (event.defaultPrevented || event.ctrlKey || event.altKey || event.metaKey) return;
  if (event.key === "Escape" && !target.matches?.("textarea, input:not(.slider)")) back(stepper);
  if (target.matches?.(USES_KEYS) || (event.key === " " && target.matches?.(USES_SPACE))) return;
  const { isOn } = stepper.presenter;
  const isOurs = isOn || target === document.body || event.composedPath().includes(stepper.root);
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const action = [
    ANYWHERE,
    (isOurs || target.matches?.("[data-testid=stMain]")) && ON_THE_STEPPER,
    isOn && PRESENTING,
    target === stepper.part("list") && ON_THE_LIST,
  ].find((table) => table?.[key])?.[key];
  if (!action) return;
  event.preventDefault();
  action(stepper, event);
}
