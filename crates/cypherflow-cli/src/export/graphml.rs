//! GraphML, for tools such as Gephi, yEd and NetworkX.

use std::io::{self, Write};

use cypherflow::{Json, Properties, Symbol, Value};
use foldhash::HashMap;
use quick_xml::{
    Writer,
    events::{BytesDecl, BytesStart, BytesText, Event},
};

use super::{Walk, schema::Schema};
use crate::{
    error::Error,
    notation::{ColumnType, join_names},
};

const NAMESPACE: &str = "http://graphml.graphdrawing.org/xmlns";

type Xml<'a> = Writer<&'a mut dyn Write>;

pub(super) fn write(walk: &Walk<'_>, out: &mut dyn Write) -> Result<(), Error> {
    let [nodes, rels] = Schema::of(walk)?;
    let xml = &mut Writer::new_with_indent(out, ' ', 1);
    let root = BytesStart::new("graphml").with_attributes([("xmlns", NAMESPACE)]);
    let graph = BytesStart::new("graph").with_attributes([("edgedefault", "directed")]);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.write_event(Event::Start(root.borrow()))?;
    let nodes = Keys::declare(xml, "node", ":LABEL", &nodes)?;
    let edges = Keys::declare(xml, "edge", ":TYPE", &rels)?;

    xml.write_event(Event::Start(graph.borrow()))?;
    walk.nodes(|id, record| {
        nodes.write(xml, &[("id", &format!("n{}", id.0))], &record.labels, &record.properties)
    })?;
    walk.relationships(|rel| {
        let [source, target] = [rel.ends.from, rel.ends.to].map(|node| format!("n{}", node.0));
        let attributes =
            [("id", &*format!("e{}", rel.id.0)), ("source", &source), ("target", &target)];
        edges.write(xml, &attributes, &[rel.ends.rel_type], &rel.properties)
    })?;
    xml.write_event(Event::End(graph.to_end()))?;
    xml.write_event(Event::End(root.to_end()))?;
    Ok(xml.get_mut().write_all(b"\n")?)
}

/// The `<key>`s of nodes or of edges. The one for labels or types has the element's name as its id.
struct Keys {
    element: &'static str,
    ids: HashMap<Symbol, String>,
}

impl Keys {
    fn declare(
        xml: &mut Xml<'_>,
        element: &'static str,
        names_key: &str,
        schema: &Schema,
    ) -> io::Result<Self> {
        let mut declare = |id: &str, name: &str, column_type| {
            let xml_type = match column_type {
                ColumnType::Text | ColumnType::Json => "string",
                ColumnType::Integer => "long",
                ColumnType::Float => "double",
                ColumnType::Boolean => "boolean",
            };
            let attributes = [
                ("id", id),
                ("for", element),
                ("attr.name", &*legal(name)),
                ("attr.type", xml_type),
            ];
            xml.create_element("key").with_attributes(attributes).write_empty().map(drop)
        };
        declare(element, names_key, ColumnType::Text)?;
        let mut ids = HashMap::default();
        for (number, (&key, &column_type)) in schema.0.iter().enumerate() {
            declare(
                ids.entry(key).or_insert(format!("{element}{number}")),
                key.as_str(),
                column_type,
            )?;
        }
        Ok(Self { element, ids })
    }

    fn write(
        &self,
        xml: &mut Xml<'_>,
        attributes: &[(&str, &str)],
        names: &[Symbol],
        properties: &Properties,
    ) -> io::Result<()> {
        let element = xml.create_element(self.element).with_attributes(attributes.iter().copied());
        element.write_inner_content(|xml| {
            let mut data = |id: &str, text: &str| {
                let data = xml.create_element("data").with_attribute(("key", id));
                data.write_text_content(BytesText::new(&legal(text))).map(drop)
            };
            data(self.element, &join_names(names))?;
            properties.iter().try_for_each(|it| data(&self.ids[&it.key], &text_of(&it.value)?))
        })?;
        Ok(())
    }
}

fn text_of(value: &Value) -> io::Result<String> {
    Ok(match value {
        Value::String(text) => text.to_string(),
        Value::List(_) | Value::Map(_) => serde_json::to_string(&Json(value))?,
        _ => value.to_string(),
    })
}

/// XML 1.0 has no way to write most control characters, not even escaped.
fn legal(text: &str) -> String {
    let is_illegal = |c| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    text.replace(is_illegal, "\u{fffd}")
}
