// A heading sorts its table up, then down, then restores the order. Empty cells stay last.
for (const table of document.querySelectorAll("table")) {
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    const numeric = heading.classList.contains("number");
    const key = (row) => (numeric ? row.cells[column].dataset.value : row.cells[column].textContent);
    heading.addEventListener("click", () => {
      const order = { null: "ascending", ascending: "descending" }[heading.getAttribute("aria-sort")];
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      table.classList.toggle("sorted", Boolean(order));
      if (!order) return body.append(...rows);
      heading.setAttribute("aria-sort", order);
      const sign = order === "ascending" ? 1 : -1;
      const compare = (a, b) => {
        if (a === undefined || b === undefined) return (a === undefined) - (b === undefined);
        return sign * (numeric ? a - b : a.localeCompare(b, "en", { numeric: true }));
      };
      body.append(...[...rows].sort((a, b) => compare(key(a), key(b))));
    });
  });
}
