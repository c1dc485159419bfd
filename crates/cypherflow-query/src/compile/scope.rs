use cypherflow_cypher::ast::is_hidden;
use foldhash::HashMap;

use crate::plan::Slot;

/// The variables that can be named, in one layer for each enclosing subquery or comprehension.
pub(super) struct Scope<'a> {
    layers: Vec<Layer<'a>>,
}

struct Layer<'a> {
    variables: HashMap<&'a str, Slot>,
    outer: Outer,
}

/// Whether a layer sees those around it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outer {
    Visible,
    Hidden,
    /// Until a projection replaces its variables.
    UntilReplaced,
}

impl<'a> Scope<'a> {
    pub fn new() -> Self {
        let mut scope = Self { layers: Vec::new() };
        scope.push(Outer::Hidden);
        scope
    }

    pub fn push(&mut self, outer: Outer) {
        self.layers.push(Layer { variables: HashMap::default(), outer });
    }

    pub fn pop(&mut self) {
        self.layers.pop();
    }

    pub fn layers(&self) -> usize {
        self.layers.len()
    }

    pub fn get(&self, name: &str) -> Option<Slot> {
        self.find(name).map(|(_, slot)| slot)
    }

    /// The layer that has `name`, and its slot.
    pub fn find(&self, name: &str) -> Option<(usize, Slot)> {
        for (at, layer) in self.layers.iter().enumerate().rev() {
            match layer.variables.get(name) {
                Some(&slot) => return Some((at, slot)),
                None if layer.outer == Outer::Hidden => break,
                None => {}
            }
        }
        None
    }

    pub fn bind(&mut self, name: &'a str, slot: Slot) {
        self.innermost().variables.insert(name, slot);
    }

    /// Forgets the variables of the innermost layer.
    pub fn clear(&mut self) {
        let layer = self.innermost();
        layer.variables = HashMap::default();
        if layer.outer == Outer::UntilReplaced {
            layer.outer = Outer::Hidden;
        }
    }

    /// What `*` stands for, by name. Outer variables are the same in every row, and are left out.
    pub fn star(&mut self) -> Vec<(&'a str, Slot)> {
        let all = self.innermost().variables.iter().map(|(&name, &slot)| (name, slot));
        let mut all: Vec<_> = all.filter(|(name, _)| !is_hidden(name)).collect();
        all.sort_unstable();
        all
    }

    fn innermost(&mut self) -> &mut Layer<'a> {
        self.layers.last_mut().expect("the outermost layer is never popped")
    }
}
