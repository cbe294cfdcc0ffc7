// An exported file. It answers the stepper's questions from what it holds, as a server would.

import { Stepper } from "../stepper/stepper.js";

const NOT_DRAWN = { error: "This graph is not in the file, as drawing them all took too long." };

class OfflineStepper extends Stepper {
  /** Why and history need MLIR, so only a picture opens the panel. */
  pick(question, from) {
    if (question.line in this.pictures) super.pick(question, from);
    else {
      this.deselect();
      this.select(question.line, from);
    }
  }

  request() {}
}

async function inflated(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

function openFile() {
  const { start, packedGraphs, packedHovers, packedPictures, launch, ...held } = JSON.parse(
    document.getElementById("trace").textContent,
  );
  const root = document.querySelector(".stepper");
  root.classList.add("offline");
  root.querySelector(".save-ir").title = "Download the IR after this step, as it is shown";
  const stepper = new OfflineStepper(root);
  stepper.pictures = packedPictures;

  const graph = async (key) => {
    const packed = packedGraphs[key.slice(0, key.lastIndexOf(":"))];
    return [key, packed ? await inflated(packed) : NOT_DRAWN];
  };
  const file = (step) => {
    const lines = stepper.history.linesAfter(step).map(([, text]) => `${text}\n`);
    return { step, text: launch + lines.join("") };
  };
  const inspect = async ({ number, line, step, redraw }) => {
    const versions = await inflated(packedPictures[line]);
    const [, picture] = versions.findLast(([from]) => from <= (redraw ?? step)) ?? versions[0];
    return { number, picture, home: line };
  };
  const hovers = inflated(packedHovers);
  const hoverAt = async (key) => {
    const { names, cards } = await hovers;
    return { key, card: cards[names[key.split(":")[1]]] ?? null };
  };
  const answer = async (_, ask) => {
    const graphs = Object.fromEntries(await Promise.all(ask.graphs.map(graph)));
    const answers = { answers: ask.number, graphs, file: ask.file !== null && file(ask.file) };
    const inspection = ask.question && (await inspect(ask.question));
    const hover = ask.hover && (await hoverAt(ask.hover));
    stepper.update({ ...held, ...answers, inspection, hover }, answer);
  };

  // `file.html#step=3&present=1` opens there, for a slide.
  const { step, present, pane } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (/^\d+$/.test(step)) start.view.step = step;
  if (present) start.view.present = "1";
  if (["diff", "graph"].includes(pane)) start.view.pane = pane;
  stepper.update({ ...held, start, graphs: {} }, answer);

  document.querySelector(".theme").addEventListener("click", () => {
    const { style } = document.documentElement;
    const isDark = style.colorScheme
      ? style.colorScheme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = isDark ? "light" : "dark";
  });
}

openFile();
