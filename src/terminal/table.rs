//! Aligned columns without borders.

use std::fmt;

use comfy_table::{
    Attribute, Cell, CellAlignment, Color, ColumnConstraint, ContentArrangement, Row, presets,
};

use super::{Text, Tone};

/// `N` columns. On a terminal the last one is cut to fit; anywhere else nothing is.
pub(crate) struct Table<const N: usize>(comfy_table::Table);

impl<const N: usize> Table<N> {
    pub(crate) fn new(headings: [&str; N]) -> Self {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
        table.set_truncation_indicator("…").enforce_styling().style_text_only();
        table.set_header(headings.map(|heading| cell(Tone::Dim.paint(heading))));
        for column in table.column_iter_mut() {
            column.set_padding((0, 2));
            if column.index + 1 < N {
                column.set_constraint(ColumnConstraint::ContentWidth);
            }
        }
        Self(table)
    }

    /// Aligns these columns, counted from 0, to the right.
    pub(crate) fn numeric(mut self, columns: &[usize]) -> Self {
        let chosen = self.0.column_iter_mut().filter(|column| columns.contains(&column.index));
        chosen.for_each(|column| column.set_cell_alignment(CellAlignment::Right));
        self
    }

    pub(crate) fn row(&mut self, cells: [Text; N]) {
        let mut row = Row::from(cells.map(cell));
        row.max_height(1);
        self.0.add_row(row);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Prints the table, or if it has no rows says `nothing` on stderr.
    pub(crate) fn print_or(&self, nothing: &str) {
        if self.is_empty() { note!("{nothing}") } else { say!("{self}") }
    }
}

impl<const N: usize> fmt::Display for Table<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.trim_fmt())
    }
}

fn cell(Text { tone, text }: Text) -> Cell {
    let cell = Cell::new_owned(text);
    match tone {
        Tone::Plain => cell,
        Tone::Strong => cell.add_attribute(Attribute::Bold),
        Tone::Dim => cell.add_attribute(Attribute::Dim),
        Tone::Good => cell.fg(Color::DarkGreen),
        Tone::Warn => cell.fg(Color::DarkYellow),
        Tone::Bad => cell.fg(Color::DarkRed),
    }
}
