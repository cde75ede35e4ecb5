// One listener serves every copy button, including those drawn later.
window.copyListener ??= async (event) => {
  const button = event.target.closest("button[data-copy]");
  if (!button) return;
  await navigator.clipboard.writeText(button.dataset.copy);
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
};
document.addEventListener("click", window.copyListener);

// `plain` breaks up links and icons with invisible spaces, which would spoil a copied memo or URL.
window.selectionListener ??= (event) => {
  const text = getSelection().toString();
  if (!text.includes("\u200b") || event.target.closest?.("input, textarea")) return;
  event.clipboardData.setData("text/plain", text.replaceAll("\u200b", ""));
  event.preventDefault();
};
document.addEventListener("copy", window.selectionListener);
