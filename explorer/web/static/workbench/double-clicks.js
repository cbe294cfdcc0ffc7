// A double click on a control counts as one click. The first has often closed the control, or put
// another under the pointer, such as the next pass's ✕ or the next question's answer.

const CLICKED_ONCE = "button, summary, [role=option]:not(.node), .opener, .gap";
/** Those that a person clicks quickly to do the same again. */
const CLICKED_AGAIN = `.moves [data-icon], [data-zoom], [data-command=undo], [data-command=redo],
  .listing .next, .editor-find :is([name=next], [name=previous], [name=one]),
  [data-testid^=stNumberInputStep]`;

export function dropSecondClicks() {
  let wasOnControl = false;
  const heard = (event) => {
    if (event.detail > 1 && wasOnControl) {
      event.preventDefault();
      event.stopPropagation();
    } else if (event.type === "mousedown" && event.detail < 2) {
      const [target] = event.composedPath();
      const isControl = target.matches?.("dialog") || target.closest?.(CLICKED_ONCE);
      wasOnControl = Boolean(isControl) && !target.closest(CLICKED_AGAIN);
    }
  };
  for (const type of ["mousedown", "mouseup", "click", "dblclick"]) {
    addEventListener(type, heard, { capture: true });
  }
}
