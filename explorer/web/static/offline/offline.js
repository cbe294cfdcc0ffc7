// An exported file. It answers the workbench's requests from what it holds, as a server would.

import { Workbench } from "../workbench/workbench.js";

const NOT_DRAWN = { error: "This graph is not in the file, as drawing them all took too long." };

async function inflated(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

/** As in `ui/lookups.py`. Why and history need MLIR, so a file has neither. */
function lookupsOf({ packedHovers, packedPictures, launch }, { stepper }) {
  const hovers = inflated(packedHovers);
  return {
    file: ({ step }) => {
      const lines = stepper.history.linesAfter(step).map(([, text]) => `${text}\n`);
      return { text: launch + lines.join("") };
    },
    picture: async ({ line, step }) => {
      const versions = line in packedPictures ? await inflated(packedPictures[line]) : [[]];
      return { picture: (versions.findLast(([from]) => from <= step) ?? versions[0])[1] };
    },
    hover: async ({ key }) => {
      const { names, cards } = await hovers;
      return { card: cards[names[key.split(":")[1]]] };
    },
  };
}

function openFile() {
  const file = JSON.parse(document.getElementById("trace").textContent);
  const root = document.querySelector(".workbench");
  root.classList.add("offline");
  for (const tab of root.querySelectorAll("[role=tab].online")) tab.hidden = true;
  const bench = new Workbench(root);
  const { part } = bench;
  root.querySelector("[data-command=saveStep]").title = "Download the IR after this step";
  part("work-title").textContent = `${file.title} · traced with ${file.trace.start.engine}`;
  part("source-pane textarea").readOnly = true;
  part("passes").append(document.querySelector(".command"));
  bench.editor.replace(file.source);

  const lookups = lookupsOf(file, bench);
  const graph = async (key) => {
    const packed = file.packedGraphs[key.slice(0, key.lastIndexOf(":"))];
    return [key, packed ? await inflated(packed) : NOT_DRAWN];
  };
  const lookUp = async ({ number, name, fields }) => [
    number,
    { value: await lookups[name](fields) },
  ];
  const tell = (answers, graphs, more) => {
    const status = { name: "traced", notes: [] };
    bench.update({ answers, status, marks: [], trace: { ...file.trace, graphs }, ...more }, answer);
  };
  const answer = async (request) => {
    const graphs = Object.fromEntries(await Promise.all(request.graphs.map(graph)));
    const found = Object.fromEntries(await Promise.all(request.lookups.map(lookUp)));
    tell(request.number, graphs, { found });
  };

  // `file.html#step=3&present=1` opens there, for a slide.
  const { step, present, pane } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const { view } = file;
  if (/^\d+$/.test(step)) view.step = step;
  if (present) view.present = "1";
  if (["diff", "graph"].includes(pane)) view.pane = pane;
  tell(0, {}, { opening: { number: 0, view } });
}

openFile();
