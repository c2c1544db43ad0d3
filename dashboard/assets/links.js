// Links and chart points open their page without loading the whole app again.
// Streamlit follows the browser's history, so a step in that history is all it takes.
if (!window.mothwatchLinks) {
  window.mothwatchLinks = true;

  const open = (address, stay) => {
    const target = new URL(address, location.href);
    const samePage = target.pathname === location.pathname;
    // The frame slider does not redraw the page's links, so they may name an earlier frame.
    const frame = new URLSearchParams(location.search).get("frame");
    if (stay && frame) target.searchParams.set("frame", frame);
    history.pushState({}, "", target);
    dispatchEvent(new PopStateEvent("popstate"));
    const viewer = samePage && !stay && /[?&](individual|frame)=/.test(address) && document.querySelector(".st-key-card-frames");
    if (viewer) viewer.scrollIntoView({ behavior: "smooth", block: "nearest" });
    else if (!stay) document.querySelector('[data-testid="stMain"]').scrollTo(0, 0);
  };

  document.addEventListener("click", (event) => {
    const anchor = event.target.closest?.(".stHtml a[href]:not([data-leave])");
    if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    const follow = () => open(anchor.getAttribute("href"), "stay" in anchor.dataset);
    // Verdicts that are still on their way must arrive before their page is left.
    if (window.mothwatchDesk) window.mothwatchDesk.whenSaved(follow);
    else follow();
  });

  const addressOf = (event) => event.points.map((point) => point.customdata).find(Boolean);
  const onClick = (event) => addressOf(event) && open(addressOf(event));
  document.addEventListener("pointerover", (event) => {
    const chart = event.target.closest?.(".js-plotly-plot");
    if (!chart?.on) return;
    chart.removeListener("plotly_click", onClick);
    chart.on("plotly_click", onClick);
  });
}
