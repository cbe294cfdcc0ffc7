// Line drawings on a grid of 16. Those that begin with "fill" are solid.

const FRAME = "M2 3h12v10H2z";
const ICONS = {
  add: "M8 3v10M3 8h10",
  close: "M4 4l8 8M12 4l-8 8",
  down: "M4 6l4 4 4-4",
  right: "M6 4l4 4-4 4",
  setUp: "M2 5h6M12 5h2M2 11h2M8 11h6M10 3v4M6 9v4",
  fold: "M5 2l3 3.5L11 2M5 14l3-3.5L11 14M3 8h10",
  search: "M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0M10.3 10.3L14 14",
  clock: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M8 4.75V8l2.25 1.5",
  undo: "M6 3L2.5 6.5 6 10M3 6.5h7a3.25 3.25 0 0 1 0 6.5H8",
  redo: "M10 3l3.5 3.5L10 10M13 6.5H6A3.25 3.25 0 0 0 6 13h2",
  download: "M8 2v8M4.5 7L8 10.5 11.5 7M3 13.5h10",
  paneLeft: `${FRAME}M6 3v10`,
  paneMiddle: `${FRAME}M6 3v10M10 3v10`,
  paneRight: `${FRAME}M10 3v10`,
  first: "M4 3v10M12 3.5L7 8l5 4.5",
  previousPass: "M8 3.5L3.5 8 8 12.5M13 3.5L8.5 8l4.5 4.5",
  previous: "M10 3.5L5.5 8l4.5 4.5",
  next: "M6 3.5L10.5 8 6 12.5",
  nextPass: "M8 3.5L12.5 8 8 12.5M3 3.5L7.5 8 3 12.5",
  last: "M12 3v10M4 3.5L9 8l-5 4.5",
  run: "fill M4.5 3l8.5 5-8.5 5z",
  logo: "M2 3.5h7M5 8h9M2 12.5h7M12 2v3M10.5 3.5h3M10.5 12.5h3",
};

export function icon(name) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const [svg, path] = [make("svg"), make("path")];
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("class", ICONS[name].startsWith("fill") ? "icon solid" : "icon");
  svg.ariaHidden = true;
  path.setAttribute("d", ICONS[name].replace("fill ", ""));
  svg.append(path);
  return svg;
}

export function drawIcons(root) {
  for (const node of root.querySelectorAll("[data-icon]")) node.prepend(icon(node.dataset.icon));
}
