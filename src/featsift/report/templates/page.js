// Searching, sorting and collapsing of long tables. Without JavaScript, every row is visible.
const COLLAPSED_ROW_COUNT = 15;

for (const container of document.querySelectorAll("[data-sortable]")) {
  const tableBody = container.querySelector("tbody");
  const searchInput = container.querySelector("input");
  const statusBar = container.querySelector(".status");
  const headers = [...container.querySelectorAll("th")];
  const searchableHeaders = headers.filter((header) => "searchable" in header.dataset);
  const searchNote = container.dataset.searchNote ?? "";
  const rows = [...tableBody.rows].map((element) => ({
    element,
    searchText: searchableHeaders
      .map((header) => element.cells[header.cellIndex].textContent.toLowerCase())
      .join("\n"),
  }));
  let isCollapsed = true;

  const renderRows = () => {
    const query = searchInput ? searchInput.value.trim().toLowerCase() : "";
    const matchingRows = rows.filter((row) => row.searchText.includes(query));
    const visibleRows = isCollapsed ? matchingRows.slice(0, COLLAPSED_ROW_COUNT) : matchingRows;
    tableBody.replaceChildren(...visibleRows.map((row) => row.element));
    if (!statusBar) return;
    const counts = [visibleRows, matchingRows].map((list) => list.length.toLocaleString("en"));
    const isCollapsible = matchingRows.length > COLLAPSED_ROW_COUNT;
    let message = matchingRows.length ? "" : "Nothing matches.";
    if (isCollapsible) message = `${counts.join(" of ")}.`;
    statusBar.firstChild.textContent = `${message} ${query && searchNote}`.trim();
    statusBar.hidden = !statusBar.firstChild.textContent;
    statusBar.classList.toggle("expanded", isCollapsible && !isCollapsed);
    statusBar.lastChild.hidden = !isCollapsible;
    statusBar.lastChild.textContent = isCollapsed ? "Show all" : "Show fewer";
  };

  const sortRows = (header) => {
    const columnIndex = header.cellIndex;
    const previousOrder = header.getAttribute("aria-sort");
    const isDescendingByDefault = columnIndex > 0 && header.classList.contains("numeric");
    const sign = (previousOrder ? previousOrder === "ascending" : isDescendingByDefault) ? -1 : 1;
    const collator = new Intl.Collator("en", { numeric: true });
    rows.sort((firstRow, secondRow) => {
      const [a, b] = [firstRow, secondRow].map((row) => row.element.cells[columnIndex]);
      if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent;
      if (a.dataset.value && b.dataset.value) return sign * (a.dataset.value - b.dataset.value);
      return sign * collator.compare(a.textContent, b.textContent);
    });
    for (const otherHeader of headers) otherHeader.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    renderRows();
  };

  for (const header of headers) {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    button.addEventListener("click", () => sortRows(header));
    header.append(button);
  }
  if (searchInput) searchInput.hidden = false;
  searchInput?.addEventListener("input", renderRows);
  statusBar?.lastChild.addEventListener("click", () => {
    isCollapsed = !isCollapsed;
    renderRows();
    if (isCollapsed) container.scrollIntoView({ block: "nearest" });
  });
  renderRows();
}

addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
