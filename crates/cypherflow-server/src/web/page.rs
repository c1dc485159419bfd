/// A page of a service's own.
#[derive(Clone, Debug)]
pub struct Page;
