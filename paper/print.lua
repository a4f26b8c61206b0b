-- Typst sizes columns by their content. Pandoc's widths would let a long word run into the next column.
function Table(table)
  for _, column in ipairs(table.colspecs) do
    column[2] = nil
  end
  return table
end
