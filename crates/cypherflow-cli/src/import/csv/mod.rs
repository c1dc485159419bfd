//! Reads CSV in two passes: the first settles each column's type, and the second makes the rows.

mod header;
mod layout;
mod records;
mod typing;

use cypherflow::{Properties, Record, Symbol};
use header::{Column, Header, Role};
use layout::Sheet;
use records::Cells;
use typing::{Numbers, Survey};

use super::{Context, End, Id, KeyColumn, Options, Row, Source, Store};
use crate::{
    error::Error,
    json,
    notation::{ColumnType, label_set, read_contributions, split_names},
    output::unguard,
};

pub(super) fn read(
    source: &Source,
    context: &mut Context<'_>,
    store: Store<'_>,
) -> Result<(), Error> {
    let sheet = Sheet::open(source, context.options, context.bar)?;
    let table = Table::survey(&source.name, &sheet, context)?;
    let (mut records, mut cells) = (sheet.records(context.bar)?, Cells::default());
    records.next(&mut cells)?;
    while records.next(&mut cells)? {
        let row = table.row(&cells, context.options);
        store(cells.line, row.map_err(|problem| Error::at(&source.name, cells.line, problem))?)?;
    }
    Ok(())
}

/// How to read the rows of one file.
struct Table {
    header: Header,
    types: Vec<ColumnType>,
    numbers: Numbers,
}

impl Table {
    fn survey(file: &str, sheet: &Sheet<'_>, context: &mut Context<'_>) -> Result<Self, Error> {
        let (mut records, mut cells) = (sheet.records(context.bar)?, Cells::default());
        if !records.next(&mut cells)? {
            return Err(Error::BadInput(format!("{file} is empty: it has no header")));
        }
        let header = Header::parse(&cells, context)
            .map_err(|problem| Error::at(file, cells.line, problem))?;
        let numbers = Numbers {
            decimal_comma: context.options.decimal_comma,
            may_group_with_points: sheet.separator == b';',
        };
        let is_untyped = |column: &Column| column.key.is_some() && column.declared.is_none();
        let mut surveys = Vec::from_iter(header.columns.iter().map(|_| Survey::default()));
        let mut totals_line = None;
        while records.next(&mut cells)? {
            context.interrupt.check()?;
            header.check_row(&cells).map_err(|problem| Error::at(file, cells.line, problem))?;
            for ((column, survey), cell) in
                header.columns.iter().zip(&mut surveys).zip(cells.iter())
            {
                if is_untyped(column) {
                    survey.add(cell.trim(), cells.line, numbers);
                }
            }
            totals_line = looks_like_totals(&cells).then_some(cells.line);
        }

        let (mut types, mut remarks) = (Vec::new(), Vec::new());
        for (column, survey) in header.columns.iter().zip(surveys) {
            let concluded = survey.conclude(&column.name);
            let (found, remark) =
                concluded.map_err(|(line, problem)| Error::at(file, line, problem))?;
            types.push(column.declared.unwrap_or(found));
            remarks.extend(remark);
        }
        let totals = "the last row looks like totals, but is imported like the others";
        remarks.extend(totals_line.map(|line| (line, totals.into())));
        context
            .notes
            .extend(remarks.iter().map(|(line, remark)| format!("{file}, line {line}: {remark}")));
        Ok(Self { header, types, numbers })
    }

    fn row(&self, cells: &Cells, options: &Options) -> Result<Row, String> {
        let (mut id, mut labels, mut types) = (None, options.labels, Vec::new());
        let (mut start, mut end, mut contributions) = (None, None, Vec::new());
        let (from, to) = options.ends.as_ref().map(|(from, to)| (from, to)).unzip();
        for (column, cell) in self.header.columns.iter().zip(cells.iter()) {
            let Some(role) = column.role.filter(|_| !cell.trim().is_empty()) else { continue };
            let cell = unguard(cell.trim());
            match role {
                Role::Id => id = Some(id_in(column, cell)),
                Role::Labels => {
                    labels = label_set(labels.iter().copied().chain(split_names(cell)?))?
                }
                Role::Type => types = split_names(cell)?,
                Role::Start => start = Some(end_in(column, cell, from)),
                Role::End => end = Some(end_in(column, cell, to)),
                Role::Contributions => contributions = read_contributions(&json::parse(cell)?)?,
                Role::Ignored => {}
            }
        }
        let properties = self.properties(cells)?;
        let has_nodes = !self.header.has(Role::Start) || id.is_some() || labels != options.labels;
        match (start, end, &types[..]) {
            (None, None, []) if has_nodes => {
                Ok(Row::Node { id, record: Record { labels, properties } })
            }
            (Some(start), Some(end), [] | [_]) => options.relationship(
                [start, end],
                types.first().copied(),
                properties,
                contributions,
            ),
            (Some(_), Some(_), _) => Err("a relationship has only one type".into()),
            (None, ..) => Err("the relationship has no start".into()),
            (_, None, _) => Err("the relationship has no end".into()),
        }
    }

    fn properties(&self, cells: &Cells) -> Result<Properties, String> {
        let read = |key: Symbol, column: &Column, column_type, cell: &str| {
            let is_verbatim = column.declared == Some(ColumnType::Text);
            let value =
                self.numbers.read(if is_verbatim { cell } else { cell.trim() }, column_type);
            Ok((key, value.map_err(|problem| format!("in the column `{key}`, {problem}"))?))
        };
        let columns = self.header.columns.iter().zip(&self.types).zip(cells.iter());
        columns
            .filter_map(|((column, &column_type), cell)| {
                Some(read(column.key?, column, column_type, cell))
            })
            .collect()
    }
}

fn id_in(column: &Column, cell: &str) -> Id {
    Id { group: column.group, name: cell.into() }
}

fn end_in(column: &Column, cell: &str, key: Option<&KeyColumn>) -> End {
    key.map_or_else(|| End::Id(id_in(column, cell)), |key| key.end(cell.into()))
}

fn looks_like_totals(cells: &Cells) -> bool {
    let first = cells.iter().map(str::trim).find(|cell| !cell.is_empty()).unwrap_or_default();
    let words = ["total", "totals", "sum", "grand total"];
    words.iter().any(|word| word.eq_ignore_ascii_case(first.trim_end_matches(':')))
}
