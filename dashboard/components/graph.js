// The canvas outlives reruns, so that nodes stay put. A refresh finds dragged nodes in the tab's storage.
export default function ({ data, parentElement, setStateValue, setTriggerValue }) {
  const storageKey = `graph ${data.identity}`;
  const stored = JSON.parse(sessionStorage.getItem(storageKey));
  if (!parentElement.graph) {
    const root = parentElement.appendChild(document.createElement("div"));
    root.style.setProperty("--stage-height", "clamp(380px, 100vh - 355px, 900px)");
    parentElement.graph = new GraphCanvas(root);
    if (stored && data.live) setStateValue("positions", stored);
  }
  const { graph } = parentElement;
  graph.actions = {
    open: (account) => setTriggerValue("open", account),
    ...(data.live && {
      expand: (account) => setTriggerValue("expand", account),
      transfers: ({ sender, receiver }) => {
        if (document.fullscreenElement) document.exitFullscreen();
        setTriggerValue("transfers", { sender, receiver });
      },
      moved: (positions) => {
        sessionStorage.setItem(storageKey, JSON.stringify(positions));
        setStateValue("positions", positions);
      },
    }),
  };
  graph.show({ ...data.drawing, positions: { ...stored, ...data.drawing.positions } });
}
