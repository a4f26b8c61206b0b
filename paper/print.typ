#show table: set text(size: 7.5pt, hyphenate: false)
#show table: set par(justify: false)
#set table(inset: 4pt, stroke: (_, y) => (bottom: if y == 0 { 0.6pt } else { 0.2pt + luma(180) }))
#show figure.caption: set text(size: 8.5pt)
#show figure.where(kind: "quarto-float-tbl"): set block(breakable: true)
#show figure.where(kind: "quarto-float-tbl"): it => {
  show figure.caption: caption => block(sticky: true, caption)
  it
}
