// Has the view drawn again after a while. Each drawing asks once, so a slow server is not flooded.

export default function ({ data, parentElement, setStateValue }) {
  const root = parentElement.querySelector(".poll");
  if (root.drawn === data.drawn) return;
  root.drawn = data.drawn;
  clearTimeout(root.timer);
  root.timer = setTimeout(() => root.isConnected && setStateValue("asked", data.drawn), data.ms);
}
