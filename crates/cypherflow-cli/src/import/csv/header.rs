//! What each column of a file means.

use cypherflow::Symbol;
use foldhash::HashSet;

use super::records::Cells;
use crate::{
    arguments::named,
    import::{Context, KeyColumn},
    notation::{ColumnType, symbol},
    output::{shortened, unguard},
};

/// What a column says besides any property.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Role {
    Id,
    Labels,
    Type,
    Start,
    End,
    Contributions,
    Ignored,
}

const ROLES: &[(&str, Role)] = &[
    ("ID", Role::Id),
    ("LABEL", Role::Labels),
    ("TYPE", Role::Type),
    ("START_ID", Role::Start),
    ("END_ID", Role::End),
    ("CONTRIBUTIONS", Role::Contributions),
    ("IGNORE", Role::Ignored),
];

#[derive(Default)]
pub(super) struct Column {
    pub name: String,
    /// The property that it holds.
    pub key: Option<Symbol>,
    /// The type that its header gives.
    pub declared: Option<ColumnType>,
    pub role: Option<Role>,
    /// The group of its ids.
    pub group: Option<Symbol>,
}

impl Column {
    fn is_unnamed(&self) -> bool {
        self.key.is_none() && self.role.is_none()
    }

    fn parse(name: &str, suffix: Option<&str>) -> Result<Self, String> {
        let unquoted = serde_json::from_str::<String>(name).ok();
        let is_named = unquoted.is_some() || !name.is_empty();
        let name = unquoted.unwrap_or_else(|| name.into());
        let column =
            Self { key: is_named.then(|| symbol(&name)).transpose()?, name, ..Self::default() };
        let Some(suffix) = suffix else { return Ok(column) };
        if let Some(declared) = named(ColumnType::NAMES, suffix) {
            return Ok(Self { declared: Some(declared), ..column });
        }
        let grouped = suffix.strip_suffix(')').and_then(|rest| rest.split_once('('));
        let role = named(ROLES, grouped.map_or(suffix, |(role, _)| role)).ok_or_else(|| {
            let title = shortened(format_args!("{}:{suffix}", column.name));
            format!(
                "the header `{title}` names no known type (string, int, float, boolean, json); if the \
                 colon is part of the name, add --column '{title}:string'; if this line is a title, \
                 use --skip"
            )
        })?;
        let key = column.key.filter(|_| role == Role::Id);
        let group = grouped.map(|it| symbol(it.1)).transpose()?;
        Ok(Self { role: Some(role), key, group, ..column })
    }
}

pub(super) struct Header {
    pub columns: Vec<Column>,
    line: u64,
    /// How many cells a row needs: empty columns at the end do not count.
    width: usize,
}

impl Header {
    pub fn parse(cells: &Cells, context: &mut Context<'_>) -> Result<Self, String> {
        let mut columns = Vec::new();
        for title in cells.iter().map(|title| unguard(title.trim())) {
            if title.contains('\0') {
                return Err("this is not UTF-8 text; save the file as CSV in UTF-8".into());
            }
            let (name, suffix) = split_title(title, context);
            columns.push(Column::parse(name, suffix)?);
        }
        let width =
            columns.iter().rposition(|column| !column.is_unnamed()).map_or(0, |last| last + 1);
        let mut header = Self { columns, line: cells.line, width };
        if let Some((from, to)) = &context.options.ends {
            header.assign(from, Role::Start)?;
            header.assign(to, Role::End)?;
        }
        header.check_repeats()?;
        let says_what_rows_are = [Role::Id, Role::Labels, Role::Start].map(|role| header.has(role));
        match (header.has(Role::Start), header.has(Role::End)) {
            (true, false) | (false, true) => {
                Err("relationships need both :START_ID and :END_ID".into())
            }
            _ if context.options.labels.is_empty() && says_what_rows_are == [false; 3] => {
                Err("nothing says what the rows are; add --label for nodes, or --type, --from and \
                     --to for relationships"
                    .into())
            }
            _ => Ok(header),
        }
    }

    pub fn has(&self, role: Role) -> bool {
        self.columns.iter().any(|column| column.role == Some(role))
    }

    /// Checks that a row has a cell for each column, and a column for each value.
    pub fn check_row(&self, cells: &Cells) -> Result<(), String> {
        let Self { columns, line, width } = self;
        let is_stray = |(at, cell): &(usize, &str)| {
            columns.get(*at).is_none_or(Column::is_unnamed) && !cell.trim().is_empty()
        };
        if let Some((at, cell)) = cells.iter().enumerate().find(is_stray) {
            return Err(format!(
                "`{}` is in column {}, which has no name in the header on line {line}; if this line \
                 is the real header, below a title, add --skip {}; if a value has the separator in \
                 it, put it in quotes",
                shortened(cell),
                at + 1,
                cells.line - 1
            ));
        }
        match cells.len() {
            found if found < *width => Err(format!(
                "the row has {found} of the {width} cells that the header on line {line} has"
            )),
            _ => Ok(()),
        }
    }

    fn assign(&mut self, end: &KeyColumn, role: Role) -> Result<(), String> {
        let names =
            Vec::from_iter(self.columns.iter().map(|column| column.name.as_str())).join(", ");
        let column = self.columns.iter_mut().find(|column| column.name == end.column);
        let column =
            column.ok_or_else(|| format!("there is no column `{}` among: {names}", end.column))?;
        (column.role, column.key) = (Some(role), None);
        Ok(())
    }

    fn check_repeats(&self) -> Result<(), String> {
        let (mut keys, mut roles) = (HashSet::default(), HashSet::default());
        for Column { key, role, name, .. } in &self.columns {
            if key.is_some() && !keys.insert(key) {
                return Err(format!(
                    "two columns are named `{name}`; if this line is a title, use --skip"
                ));
            }
            if let Some((suffix, role)) = ROLES.iter().find(|known| Some(known.1) == *role)
                && !matches!(role, Role::Labels | Role::Ignored)
                && !roles.insert(role)
            {
                return Err(format!("two columns are :{suffix}"));
            }
        }
        Ok(())
    }
}

/// A header's name and suffix, with `--column` applied.
fn split_title<'a, 'c: 'a>(
    title: &'a str,
    context: &mut Context<'c>,
) -> (&'a str, Option<&'a str>) {
    let own = title.rsplit_once(':').map(|(name, suffix)| (name.trim(), Some(suffix.trim())));
    let own = own.unwrap_or((title, None));
    let mut given = context.options.columns.iter().rev();
    let Some((name, suffix)) = given.find(|(name, _)| name == title || name == own.0) else {
        return own;
    };
    context.unused_columns.retain(|unused| unused != name);
    (name, Some(suffix))
}
