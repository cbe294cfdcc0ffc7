// Which nodes are shown: the change, then its neighbours, for as long as the pane stays legible.

import { layOutPart } from "./layout.js";

/** Ops beyond the nearest are added up to `filled` nodes, and up to `lanes` of edges past rows. */
const GRAPH_REACHES = {
  "": { panes: 1, most: 12, filled: 8, crossings: 2, lanes: 6, misses: 6 },
  wide: { panes: 3, most: 36, filled: 36, crossings: 9, lanes: 48, misses: 10 },
};
const HUB_USERS = 5;
const MOST_LOOSE = 3;
const FEWEST_NODES = 5;
const OPENED_AT_ONCE = 6;

/** A region that comes or goes whole is one change, and stays folded. */
const isOwnChange = (scene, node) =>
  node.mark &&
  (node.mark === "changed" || !node.heads.some((id) => scene.nodes.get(id).mark === node.mark));

/** The nodes that show the change. That of a constant is seen on an op that uses it. */
export function changedNodes(scene) {
  const marked = [...scene.nodes.values()].filter((node) => isOwnChange(scene, node));
  const homes = (node) => {
    const all = scene.homesOf(node);
    return node.carriers && all.some((id) => scene.nodes.get(id).mark) ? [] : all.slice(0, 1);
  };
  return [...new Set(marked.flatMap(homes))].map((id) => scene.nodes.get(id));
}

/** Each node that could come in next, with its `rank`, lowest first, and its `distance`. */
function rankedCandidates(scene, shown, distances, wishes, previous) {
  const found = new Map([...wishes].map(([id, rank]) => [id, { id, rank, distance: 0 }]));
  const offer = (near, id, cost) => {
    if (!shown.has(near) || shown.has(id)) return;
    const distance = wishes.has(id) ? 0 : (distances.get(near) ?? 1) + cost;
    const bonus = previous?.has(id) ? Math.max(Math.min(distance - 1.3, 3), 0.05) : 0;
    const rank = wishes.has(id) ? wishes.get(id) - 0.3 : distance - bonus;
    if (!(found.get(id)?.rank <= rank)) found.set(id, { id, rank, distance });
  };
  const { links } = scene.links(shown);
  const users = new Map();
  for (const { from } of links) users.set(from, (users.get(from) ?? 0) + 1);
  for (const { from, to } of links) {
    const { role, mark, beyond } = scene.nodes.get(from);
    const isHub = users.get(from) + beyond[1] > HUB_USERS || (role === "argument" && !mark);
    // Much leads into a region, and little of it bears on a change that lies outside.
    if (!scene.nodes.get(to).inside.length || !(distances.get(to) > 0)) offer(to, from, 1);
    offer(from, to, isHub && distances.get(from) > 0 ? 4 : 1);
  }
  const byRank = (one, other) => one.rank - other.rank;
  return [...found.values()].filter(({ id }) => !shown.has(id)).sort(byRank);
}

/** For an op with few neighbours, such as a barrier or a dead op: the nearest in the text. */
function textualNeighbour(scene, shown, refused) {
  const nodes = [...shown].map((id) => scene.nodes.get(id));
  const { order, heads, frame } = nodes.findLast(({ mark }) => mark) ?? nodes.at(-1);
  const isFree = (node) =>
    !(shown.has(node.id) || refused.has(node.id) || node.role === "argument") &&
    node.heads.every((id) => heads.includes(id));
  const isBeside = (node) => [node.frame, scene.frames.get(`c${node.id}`)?.parent].includes(frame);
  const away = (node) =>
    Math.abs(node.order - order - 0.1) + (isBeside(node) ? 0 : scene.nodes.size);
  const [nearest] = scene.drawable.filter(isFree).sort((one, other) => away(one) - away(other));
  const isWanted = nearest && (isBeside(nearest) || shown.size < 3);
  return isWanted && { id: nearest.id, distance: 2 };
}

/** What is wanted for its own sake, by rank. The neighbours of a selection go before the change. */
function wishedNodes(scene, focus) {
  const changed = changedNodes(scene);
  const centre = scene.nodesOf(scene.centre)[0] ?? changed[0] ?? scene.drawable.at(-1);
  const wishes = new Map();
  const linked = new Set(scene.edges.flatMap(({ from, to }) => [from, to]));
  let loose = 0; // changed ops with no edge make a poor picture in numbers
  for (const node of changed) {
    if (node !== centre && !linked.has(node.id) && ++loose > MOST_LOOSE) continue;
    const away = Math.abs(node.order - centre.order) / scene.nodes.size;
    const rank = node === centre ? 0 : 0.35 + 0.2 * away + (node.role === "cast" ? 0.35 : 0);
    wishes.set(node.id, rank + (focus.length ? 1.35 : 0));
  }
  // What takes the place of a removed op is a part of the change, however many users that has.
  const makers = (isWanted) => scene.edges.filter(isWanted).map(({ from }) => from);
  const kept = new Set(makers(({ to, kind }) => kind === "use" && wishes.has(to)));
  const [heir] = makers(({ from, to }) => to === centre.id && kept.has(from));
  if (heir && centre.mark === "removed" && wishes.has(centre.id) && !wishes.has(heir))
    wishes.set(heir, wishes.get(centre.id) + 0.3);
  const homes = focus.flatMap((node) => scene.homesOf(node)).slice(0, 3);
  for (const id of homes) wishes.set(id, -1);
  if (!wishes.size) wishes.set(scene.homesOf(centre)[0], 0);
  return wishes;
}

/** How many nodes are not where they were. */
function movedNodes({ boxes }, previous) {
  const hasMoved = ([id, { x, y }]) =>
    previous?.has(id) && Math.hypot(x - previous.get(id).x, y - previous.get(id).y) > 2;
  return [...boxes].filter(hasMoved).length;
}

/** The further a node is from the change, the less it may cost. */
function isWorthItsPlace(tried, before, distance, limits, room, previous) {
  const crossings = limits.crossings + ([2, 0][distance] ?? -1);
  const lanes = limits.lanes * ([2.5, 1.5][distance] ?? 1);
  const mayMove = distance <= 1 || before.boxes.size < FEWEST_NODES || limits.panes > 1;
  return (
    tried.width <= room.width &&
    tried.height <= room.height * limits.panes &&
    tried.lanes <= Math.max(lanes, before.lanes) &&
    tried.crossings <= Math.max(crossings, before.crossings) &&
    (mayMove || movedNodes(tried, previous) <= movedNodes(before, previous))
  );
}

/** `worth` weighs the changed nodes and their neighbours that it holds; `isWhole` if all fit. */
function grownLayout(scene, room, reach, wishes, previous) {
  const limits = GRAPH_REACHES[reach];
  const isOverview = scene.isControl || !scene.drawable.some(({ mark }) => mark);
  const filled = limits.filled * (isOverview ? 2 : 1);
  const [distances, refused] = [new Map(), new Set()];
  let [shown, layout, worth, isWhole] = [new Set(), null, 0, true];
  while (shown.size < limits.most && refused.size < limits.misses) {
    const isWanted = ({ id, distance }) =>
      !refused.has(id) && (distance <= 1 || shown.size < filled + (previous?.has(id) ? 3 : 0));
    const next =
      rankedCandidates(scene, shown, distances, wishes, previous).find(isWanted) ??
      (shown.size < FEWEST_NODES && textualNeighbour(scene, shown, refused));
    if (!next) break;
    const more = scene.withHead(shown, next.id);
    const tried = layOutPart(scene.part(more), room, previous);
    if (!layout || isWorthItsPlace(tried, layout, next.distance, limits, room, previous)) {
      [shown, layout] = [more, tried];
      distances.set(next.id, next.distance);
      worth += [3, 1][next.distance] ?? 0;
    } else {
      refused.add(next.id);
      isWhole &&= next.distance > 1;
    }
  }
  return { layout, worth, isWhole };
}

/**
 * `focus` are the nodes of a selection. Nodes keep the places that they have in `previous`, unless
 * less of the change would then be seen, or it would be more tangled.
 */
export function chosenLayout(scene, room, reach, focus, previous) {
  const wishes = wishedNodes(scene, focus);
  const steady = grownLayout(scene, room, reach, wishes, previous);
  const isAnchored = [...steady.layout.boxes.keys()].some((id) => previous?.has(id));
  if (!isAnchored || (steady.isWhole && !steady.layout.crossings)) return steady.layout;
  const fresh = grownLayout(scene, room, reach, wishes, null);
  const isAsGood =
    steady.worth >= fresh.worth - 1 && steady.layout.crossings <= fresh.layout.crossings + 1;
  return isAsGood ? steady.layout : fresh.layout;
}

/** The nodes after a stub or a region of `id` is opened, or the region folded. */
export function openedNodes(scene, before, id, sides) {
  let shown = new Set(before.filter((kept) => scene.nodes.has(kept)));
  if (sides.includes("fold")) {
    return new Set([...shown].filter((other) => !scene.nodes.get(other).heads.includes(id)));
  }
  const hidden = scene.part(shown).boxes.get(id)?.hidden;
  for (const side of sides) {
    const most = OPENED_AT_ONCE * (side === "inside" ? 2 : 1);
    for (const other of [...(hidden?.[side] ?? [])].slice(0, most)) {
      shown = scene.withHead(shown, other);
    }
  }
  return shown;
}
