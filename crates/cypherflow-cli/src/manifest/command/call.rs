//! A task's inputs as a line of JSON.

use cypherflow::{ArcStr, File, Inputs, Json, Properties, Spec, TaskError, Value, Variables};
use serde::Serialize;

/// The key at which a file value is given a path that the process can open.
pub(super) const LOCAL: &str = "local";

/// What all calls of a task have in common.
pub(super) struct Form {
    /// The name of each input, and its variables.
    inputs: Vec<(String, Vec<String>)>,
    output: String,
    config: Value,
}

/// JSON that lacks only the local paths of its files.
#[derive(Default)]
pub(super) struct Call {
    text: Vec<u8>,
    /// Where each path goes.
    pub files: Vec<(usize, File)>,
}

impl Form {
    pub fn new(spec: &Spec, Variables { output, inputs, .. }: Variables) -> Self {
        let inputs = spec.inputs.iter().zip(inputs).map(|((name, _), elements)| {
            let mut variables = Vec::from_iter(elements.into_iter().map(|element| element.0));
            if variables.is_empty() {
                variables.push(output.clone());
            }
            (name.clone(), variables)
        });
        Self { inputs: inputs.collect(), output, config: spec.config.clone() }
    }

    pub fn call(&self, inputs: &Inputs) -> Result<Call, TaskError> {
        let mut call = Call { text: Vec::with_capacity(256), files: Vec::new() };
        call.text.extend(br#"{"inputs":"#);
        call.each(b"{}", &self.inputs, |call, (name, variables)| {
            call.key(name)?;
            call.each(b"[]", inputs.matches(name)?, |call, found| {
                call.each(b"{}", variables, |call, variable| {
                    call.key(variable)?;
                    call.properties(found.properties(variable)?)
                })
            })
        })?;
        call.text.extend(br#","output":"#);
        call.properties(inputs.properties(&self.output)?)?;
        if !self.config.is_null() {
            call.text.extend(br#","config":"#);
            call.value(&self.config)?;
        }
        call.text.push(b'}');
        Ok(call)
    }
}

type Written = Result<(), TaskError>;

impl Call {
    /// Verifies the files, which may read them from the disk.
    pub fn finish(self, inputs: &Inputs) -> Result<Vec<u8>, TaskError> {
        if self.files.is_empty() {
            return Ok(self.text);
        }
        let (mut whole, mut copied) = (Self::default(), 0);
        for (at, file) in self.files {
            whole.text.extend(&self.text[copied..at]);
            whole.text.push(b',');
            whole.key(LOCAL)?;
            whole.plain(&inputs.files().local_path(&file)?)?;
            copied = at;
        }
        whole.text.extend(&self.text[copied..]);
        Ok(whole.text)
    }

    fn each<T>(
        &mut self,
        &[open, close]: &[u8; 2],
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> Written,
    ) -> Written {
        self.text.push(open);
        for (at, item) in items.into_iter().enumerate() {
            self.text.extend((at > 0).then_some(b','));
            write(self, item)?;
        }
        self.text.push(close);
        Ok(())
    }

    fn plain(&mut self, value: &(impl Serialize + ?Sized)) -> Written {
        Ok(serde_json::to_writer(&mut self.text, value)?)
    }

    fn key(&mut self, key: &str) -> Written {
        self.plain(key)?;
        self.text.push(b':');
        Ok(())
    }

    /// In the order of their names, which unlike their own is the same in every process.
    fn properties(&mut self, properties: &Properties) -> Written {
        self.entries(&properties.to_map())
    }

    fn entries<'a>(
        &mut self,
        entries: impl IntoIterator<Item = (&'a ArcStr, &'a Value)>,
    ) -> Written {
        self.each(b"{}", entries, |call, (key, value)| {
            call.key(key).and_then(|()| call.value(value))
        })
    }

    fn value(&mut self, value: &Value) -> Written {
        match value {
            Value::List(items) => self.each(b"[]", items.iter(), Self::value),
            Value::Map(map) => {
                let file = File::of(value);
                self.entries(map.iter().filter(|(key, _)| file.is_none() || *key != LOCAL))?;
                self.files.extend(file.map(|file| (self.text.len() - 1, file)));
                Ok(())
            }
            Value::Float(float) if !float.is_finite() => {
                Err(format!("an input holds {value}, which JSON cannot carry to a command").into())
            }
            _ => self.plain(&Json(value)),
        }
    }
}
