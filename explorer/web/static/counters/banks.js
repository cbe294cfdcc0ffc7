// One warp's request to shared memory: which lanes each bank serves, wavefront by wavefront.

import { countUp } from "../common/counting.js";
import { action, element, holding } from "../common/dom.js";

const BANKS = 32;
const WORD_BYTES = 4;
const HOW_TO_READ =
  "Each row is a wavefront, in which a bank serves one word. A cell names its lane, or * for " +
  "several; a red one had to wait. Point at a cell for its address.";

export function wordText({ word, lanes, waits }) {
  const who = lanes.length > 1 ? `Lanes ${lanes.join(", ")} ask` : `Lane ${lanes[0]} asks`;
  const where = `word ${word}, at byte ${word * WORD_BYTES}, in bank ${word % BANKS}`;
  return `${who} for ${where}.${waits ? " That bank is first asked for another word." : ""}`;
}

function row(words, number, readOut) {
  const cells = countUp(BANKS).map(() => element("span"));
  for (const asked of words) {
    const text = asked.lanes.length > 1 ? "*" : asked.lanes[0];
    const cell = element("span", asked.waits ? "word waits" : "word", text);
    cell.addEventListener("pointerenter", () => readOut.replaceChildren(wordText(asked)));
    cells[asked.word % BANKS] = cell;
  }
  return [element("span", "label", number), ...cells];
}

export function bankPicture(title, { size, ideal, wavefronts }, onClose) {
  const readOut = element("div", "foot", HOW_TO_READ);
  const words =
    `Its worst request, of ${size} bytes a lane, takes ${wavefronts.length} wavefronts, ` +
    `where ${ideal} would do.`;
  const grid = holding(
    "div",
    "bank-grid",
    ...["bank", ...countUp(BANKS)].map((bank) => element("span", "label", bank)),
    ...wavefronts.flatMap((asked, index) => row(asked, index + 1, readOut)),
  );
  Object.assign(grid, { role: "img", ariaLabel: `The 32 banks. ${words}` });
  const close = action("", "Close", onClose);
  return [holding("div", "caption", element("b", "", title), words, close), grid, readOut];
}
