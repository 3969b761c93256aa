// Renders a Document (blocks.py) as PDF or HTML. Its strings arrive as JSON and are never evaluated.
#let report = json(bytes(sys.inputs.report))
#let wording = report.wording
#let accent-colour = rgb("#1b3a57")
#let margin = 20mm
#let gutter = 4pt
#let rule = 0.4pt + luma(170)

// Wraps `body` in an HTML element, or applies `paged` to it for the PDF.
#let styled-element(tag, class, paged, body) = context if target() == "html" {
  html.elem(tag, attrs: (class: class), body)
} else { paged(body) }

#let render-cell(value) = if type(value) == str { value } else {
  context {
    let target-heading = query(label(value.label)).first()
    let number = numbering(target-heading.numbering, ..counter(heading).at(target-heading.location()))
    link(target-heading.location())[#wording.section #number]
    if target() != "html" [, #wording.page #target-heading.location().page()]
  }
}

#let render-caption(item) = [#wording.table~#item.number. #item.caption]

#let data-table(item) = context {
  let column-count = calc.max(item.header.len(), item.align.len())
  let aligns = (if item.align == "" { "l" + "r" * (column-count - 1) } else { item.align }).clusters()
  let rows = item.rows.enumerate().map(((i, row)) => {
    row.map(render-cell).map(cell => if i in item.bold_rows { strong(cell) } else { cell })
  })
  if target() == "html" {
    let html-row(tag, row) = html.elem("tr", row.enumerate().map(((i, value)) => {
      html.elem(tag, attrs: (class: aligns.at(i), data-label: item.header.at(i, default: "")), value)
    }).join())
    // On a narrow screen, each row of a wide table becomes a list of labelled values.
    let class = if column-count > 3 and item.header != () { "wide" } else { "narrow" }
    html.elem("div", attrs: (class: "table"), html.elem("table", attrs: (class: class), {
      if item.caption != "" { html.elem("caption", render-caption(item)) }
      if item.header != () { html.elem("thead", html-row("th", item.header)) }
      html.elem("tbody", rows.map(row => html-row("td", row)).join())
    }))
  } else {
    set text(size: if column-count > 6 { 8.5pt } else { 9.5pt }, hyphenate: false)
    set par(justify: false, leading: 0.45em)
    let is-header(y) = y == 0 and item.header != ()
    // Each column's widest cell, or its header's longest word.
    let widths = range(column-count).map(i => {
      let header = item.header.at(i, default: "").split(" ")
      calc.max(..(header + rows.map(row => row.at(i))).map(part => measure(part).width))
    })
    // Prose wraps in the spare width. In a table that fits, the columns share that width evenly.
    let spare-width = page.width - 2 * margin - widths.sum() - column-count * 2 * gutter
    let widest = calc.max(..widths)
    let columns = widths.map(width => {
      if spare-width > 0pt { width + 2 * gutter + spare-width / column-count }
      else if width == widest { 1fr }
      else if widest + spare-width > 3cm { width + 2 * gutter + 1pt }
      else { auto }
    })
    block(breakable: rows.len() > 14, above: 1.2em, below: 1.1em, {
      if item.caption != "" { block(sticky: true, below: 0.6em, text(9.5pt, strong(render-caption(item)))) }
      table(
        columns: columns,
        align: (x, y) => (
          (if aligns.at(x) == "l" { left } else { right }) + (if is-header(y) { bottom } else { top })
        ),
        inset: (x: gutter, y: 4pt),
        stroke: (_, y) => (bottom: if is-header(y) { 0.7pt + accent-colour } else { rule }),
        fill: (_, y) => if is-header(y) { luma(242) },
        ..if item.header != () { (table.header(..item.header),) },
        ..rows.flatten(),
      )
    })
  }
}

#let form(rows, columns, height) = context if target() == "html" {
  html.elem("table", attrs: (class: "form"), rows.map(row => html.elem("tr", {
    row.map(value => html.elem("td", value)).join()
  })).join())
} else {
  set par(justify: false)
  table(
    columns: columns, inset: (x: 0pt, y: height), column-gutter: 10pt, align: top,
    stroke: (x, y) => if rows.at(y).at(x) == "" { (bottom: rule) },
    ..rows.map(row => row.enumerate().map(((x, value)) => {
      text(fill: if x == 0 { luma(80) } else { black }, value)
    })).flatten(),
  )
}

#let verdict(item) = context {
  let colour = (
    good: rgb("#00694d"), bad: rgb("#a32a00"), undecided: rgb("#7a5600"), neutral: accent-colour,
  ).at(item.tone)
  let lines = item.lines.map(line => par(justify: false, line)).join()
  if target() == "html" {
    html.elem("div", attrs: (class: "verdict " + item.tone), {
      if item.badge != "" { html.elem("p", attrs: (class: "badge"), item.badge) }
      html.elem("p", attrs: (class: "verdict-title"), strong(item.title))
      lines
    })
  } else {
    let title = par(justify: false, text(12.5pt, hyphenate: false, strong(item.title)))
    let badge = box(fill: colour, inset: (x: 9pt, y: 8pt), text(16pt, fill: white, strong(item.badge)))
    block(width: 100%, inset: 10pt, fill: colour.lighten(94%), stroke: 1pt + colour, breakable: false, {
      set par(spacing: 0.7em)
      if item.badge == "" { title } else {
        block(below: 0.9em, grid(columns: (auto, 1fr), column-gutter: 10pt, align: horizon, badge, title))
      }
      lines
    })
  }
}

// An annex's sections have no numbers, which would be mistaken for those of the standard's annexes.
#let render-heading(item, is-annex) = {
  let pattern = if not is-annex { "1.1" } else if item.level == 1 {
    number => wording.annex + " " + wording.annex_letters.clusters().at(number - 1) + "."
  }
  let title = heading(level: item.level, numbering: pattern, item.text)
  if item.label == none { title } else [#title#label(item.label)]
}

#let renderers = (
  Annexes: item => {
    context if target() != "html" { pagebreak(weak: true) }
    counter(heading).update(0)
  },
  Paragraph: item => if item.small {
    styled-element("p", "small", body => par(text(9pt, body)), item.text)
  } else { par(item.text) },
  Bullets: item => list(..item.items),
  Verdict: verdict,
  Table: data-table,
  Fields: item => form(item.rows, (auto, 1fr), 3pt),
  Figure: item => figure(
    image(bytes(report.figures.at(item.name)), format: "svg", alt: item.caption),
    caption: item.caption, supplement: wording.figure,
  ),
  Signatures: item => styled-element("div", "signatures", block.with(breakable: false), form(
    (item.header, ..item.signatories.map(name => (name, "", "", ""))),
    (30%, 1.5fr, 1fr, 0.7fr), 9pt,
  )),
  Contents: item => {
    // A page break that depends on the page number would keep the layout from converging.
    context if item.after_page_one and target() != "html" {
      block(breakable: false, height: 15cm, spacing: 0pt)
      v(-15cm)
    }
    styled-element("div", "contents", block.with(breakable: false, above: 1.4em), {
      heading(numbering: none, outlined: false, item.title)
      outline(title: none, depth: 1, indent: 0pt)
    })
  },
)

#set document(
  title: report.title + ". " + report.subtitle,
  date: datetime(year: report.date.at(0), month: report.date.at(1), day: report.date.at(2)),
)
#set figure.caption(separator: [. ])
#set text(lang: report.language, font: ("Libertinus Serif", "DejaVu Sans"), size: 10.5pt)
#show: body => context if target() == "html" {
  html.elem("style", report.css)
  body
  html.elem("footer", (report.number, report.issued, report.software).join[ · ])
} else {
  set page(paper: "a4", margin: (x: margin, top: 18mm, bottom: 22mm), footer: context {
    set text(8.5pt, fill: luma(80))
    (report.number, report.issued, report.software).join[ · ]
    h(1fr)
    [#wording.page #here().page() #wording.of #counter(page).final().first()]
  })
  set par(justify: true, spacing: 0.95em, leading: 0.55em)
  set list(spacing: 0.7em)
  show heading: set text(fill: accent-colour)
  show heading: set block(above: 1.4em, below: 0.8em)
  show figure: set block(above: 1.2em, below: 1.4em)
  show figure.caption: set text(9.5pt)
  show figure.caption: set align(left)
  body
}

#context {
  let logo(..size) = if report.logo != none { image(bytes(report.logo), fit: "contain", ..size) }
  let identity = [#strong(report.number) · #report.issued]
  if target() == "html" {
    if report.logo != none { html.elem("div", attrs: (class: "logo"), logo()) }
    html.elem("h1", report.title)
    html.elem("p", identity)
    html.elem("p", attrs: (class: "subtitle"), report.subtitle)
  } else {
    set par(justify: false, spacing: 0.7em)
    let titles = {
      block(below: 0.9em, text(19pt, fill: accent-colour, hyphenate: false, strong(report.title)))
      par(identity)
      par(text(fill: luma(80), report.subtitle))
    }
    let scaled-logo = if report.logo != none {
      let size = measure(logo())
      logo(width: calc.min(45mm, 18mm * (size.width / size.height)))
    }
    grid(columns: (1fr, auto), column-gutter: 10pt, titles, scaled-logo)
  }
}
#let annex-start = report.blocks.position(item => item.kind == "Annexes")
#let table-count = 0
#for (index, item) in report.blocks.enumerate() {
  if item.kind == "Table" and item.caption != "" {
    table-count += 1
    item.insert("number", table-count)
  }
  if item.kind == "Heading" { render-heading(item, annex-start != none and index > annex-start) }
  else { renderers.at(item.kind)(item) }
}
