/// Inside an `impl GraphRead`, implements the listed methods by calling them on `self.inner()`.
macro_rules! forward {
    ($($method:ident),+) => { $($crate::forward::forward!(@ $method);)+ };
    (@ record) => {
        #[inline]
        fn record(&self, node: NodeId) -> Option<&Record> {
            self.inner().record(node)
        }
    };
    (@ ends) => {
        fn ends(&self, rel: RelId) -> Option<Ends> {
            self.inner().ends(rel)
        }
    };
    (@ rel_properties) => {
        fn rel_properties(&self, rel: RelId) -> Properties {
            self.inner().rel_properties(rel)
        }
    };
    (@ next_expiry) => {
        fn next_expiry(&self, rel: RelId) -> Option<i64> {
            self.inner().next_expiry(rel)
        }
    };
    (@ expand) => {
        #[inline]
        fn expand(&self, node: NodeId, direction: Direction, types: &[Symbol], out: &mut Vec<Hop>) {
            self.inner().expand(node, direction, types, out);
        }
    };
    (@ degree) => {
        fn degree(&self, node: NodeId, direction: Direction) -> usize {
            self.inner().degree(node, direction)
        }
    };
    (@ scan) => {
        fn scan(&self, label: Option<Symbol>, from: NodeId, out: &mut Vec<NodeId>) -> Option<NodeId> {
            self.inner().scan(label, from, out)
        }
    };
    (@ seek) => {
        fn seek(&self, label: Option<Symbol>, key: Symbol, value: &Value, out: &mut Vec<NodeId>) {
            self.inner().seek(label, key, value, out);
        }
    };
    (@ estimates) => {
        fn estimate_nodes(&self, label: Option<Symbol>) -> usize {
            self.inner().estimate_nodes(label)
        }

        fn estimate_seek(&self, label: Option<Symbol>, key: Symbol, value: &Value) -> usize {
            self.inner().estimate_seek(label, key, value)
        }

        fn estimate_rels(&self, rel_type: Option<Symbol>) -> usize {
            self.inner().estimate_rels(rel_type)
        }
    };
}

pub(crate) use forward;
