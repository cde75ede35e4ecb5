// The canvas outlives reruns, so that nodes stay put. A refresh finds dragged nodes in the tab's storage.
export default function ({ data, parentElement, setStateValue, setTriggerValue }) {
  const storageKey = `graph ${data.identity}`;
  const stored = JSON.parse(sessionStorage.getItem(storageKey));
  if (!parentElement.graph) {
    parentElement.graph = new GraphCanvas(parentElement.appendChild(document.createElement("div")));
    if (stored && data.live) setStateValue("positions", stored);
  }
  const { graph } = parentElement;
  graph.actions = {
    open: (account) => setTriggerValue("open", account),
    ...(data.live && {
      expand: (account) => setTriggerValue("expand", account),
      transfers: ({ sender, receiver }) => setTriggerValue("transfers", { sender, receiver }),
      moved: (positions) => {
        sessionStorage.setItem(storageKey, JSON.stringify(positions));
        setStateValue("positions", positions);
      },
    }),
  };
  graph.root.style.setProperty("--stage-height", "clamp(430px, 100vh - 400px, 900px)");
  graph.show({ ...data.drawing, positions: { ...stored, ...data.drawing.positions } });
}
