// One listener serves every copy button, including those drawn later.
window.copyListener ??= async (event) => {
  const button = event.target.closest("button[data-copy]");
  if (!button) return;
  await navigator.clipboard.writeText(button.dataset.copy);
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
};
document.addEventListener("click", window.copyListener);
