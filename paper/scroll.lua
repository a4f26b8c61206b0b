-- A wide table scrolls inside its own box, so that the page keeps the width of a phone.
function Table(table)
  return pandoc.Div({ table }, { class = "scroll" })
end
