//! Declaring that a field holds keys of another bucket.
//!
//! A declaration is itself a fact, `(:BucketReference {bucket, field, target})`, so it is saved, undone,
//! exported and backed up with the others.

use arcstr::ArcStr;
use cypherflow_graph::{
    FieldPath, FieldStep, GraphError, GraphRead, ListItem, Properties, Record, Symbol, Value,
};

use super::{Bucket, NAMES, document::reserved, keys, write::detach_delete};
use crate::{Error, names};

/// The properties of a reference that are not the fields of its list item.
const RESERVED_ON_RELS: [&str; 6] =
    ["field", "index", "expiresAt", "graphId", "taskId", "derivation"];

#[derive(Clone, PartialEq)]
pub(super) struct Reference {
    pub bucket: Symbol,
    /// As it was declared.
    pub field: ArcStr,
    pub path: FieldPath,
    pub rel_type: Symbol,
    pub target: Symbol,
}

impl Bucket<'_> {
    /// Replaces the bucket's references: each field that holds keys, such as `customer` or
    /// `items[].stock`, with the bucket that they are of. From then on each such key that exists is a
    /// relationship, named like the last field in capitals.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// use cypherflow::{Engine, buckets::Document};
    ///
    /// let engine = Engine::builder().build()?;
    /// engine.bucket("order").set_references([("customer", "customer")]).await?;
    /// engine.bucket("order").put("1", Document::json(r#"{"customer": "ibm"}"#)).await?;
    /// engine.bucket("customer").put("ibm", Document::text("IBM")).await?;
    ///
    /// let buyers = engine.query("MATCH (:order)-[:CUSTOMER]->(c) RETURN c.value").await?;
    /// assert_eq!(buyers.value::<&str>()?, "IBM");
    /// # Ok(()) }
    /// ```
    pub async fn set_references(
        &self,
        references: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<(), Error> {
        let (label, mut wanted) = (self.label()?, Vec::new());
        let mut buckets = vec![label];
        for (field, target) in references {
            let (field, target) = (field.as_ref(), self.engine.bucket(target.as_ref()).label()?);
            // Its parts become names too, and take no more room than it does.
            Symbol::try_new(field)?;
            let properties = [("bucket", self.name), ("field", field), ("target", target.as_str())];
            let record = Record::new(NAMES.declaration, properties);
            Reference::read(&record).map_err(Error::Refused)?;
            wanted.push(record);
            buckets.push(target);
        }
        self.engine
            .write_facts(move |facts| {
                let mut old = Vec::new();
                facts.seek(Some(NAMES.declaration), "bucket".into(), &label.into(), &mut old);
                for node in old {
                    match wanted.iter().position(|record| Some(record) == facts.record(node)) {
                        Some(kept) => drop(wanted.remove(kept)),
                        None => detach_delete(facts, node)?,
                    }
                }
                wanted.into_iter().try_for_each(|record| facts.create_node(record).map(drop))?;
                Ok(buckets.into_iter().try_for_each(|label| keys::make_unique(facts, label))?)
            })
            .await
    }
}

/// The references that `facts` declare.
pub(super) fn declared(facts: &(impl GraphRead + ?Sized)) -> Vec<Reference> {
    let mut all = Vec::new();
    keys::for_each(facts, NAMES.declaration, |node| {
        let reference = facts.record(node).and_then(|record| Reference::read(record).ok());
        all.extend(reference.filter(|it| !all.contains(it)));
    });
    all
}

impl Reference {
    pub fn read(declaration: &Record) -> Result<Self, String> {
        let text = |name| {
            let text = declaration.properties.named(name).and_then(Value::as_str);
            text.ok_or_else(|| format!("a :{} needs text as its `{name}`", NAMES.declaration))
        };
        let (bucket, field, target) = (text("bucket")?, text("field")?, text("target")?);
        let (mut steps, mut last) = (Vec::new(), "");
        for part in field.split('.') {
            last = part.trim_end_matches("[]");
            if last.is_empty() || last.contains(['[', ']']) {
                return Err(format!(
                    "`{field}` is not the path of a field, such as `customer` or `items[].stock`"
                ));
            }
            steps.push(FieldStep::Field(last.into()));
            steps.extend(part.matches("[]").map(|_| FieldStep::Each));
        }
        let first = field.split(['.', '[']).next().unwrap_or_default();
        let path = FieldPath {
            property: names::escaped(first.into(), reserved(bucket.into())),
            steps: steps.split_off(1),
        };
        let (bucket, target) = (bucket.into(), target.into());
        Ok(Self { bucket, field: field.into(), path, rel_type: last.to_uppercase().into(), target })
    }

    /// The properties of the relationship for a key in `item`.
    pub fn properties(&self, item: Option<ListItem<'_>>) -> Result<Properties, GraphError> {
        let within_item = self.path.steps.rsplit(|step| *step == FieldStep::Each).next();
        let own = within_item.and_then(<[_]>::first);
        let fields = item.and_then(|item| item.fields).into_iter().flatten();
        let others = fields
            .filter(|(name, _)| !matches!(own, Some(FieldStep::Field(own)) if own == *name))
            .map(|(name, value)| {
                Ok((names::escaped(Symbol::try_new(name)?, &RESERVED_ON_RELS), value.clone()))
            });
        let index = item.map(|item| ("index".into(), Value::Integer(item.index as i64)));
        let field = (NAMES.field, Value::String(self.field.clone()));
        others.chain(index.into_iter().chain([field]).map(Ok)).collect()
    }
}
