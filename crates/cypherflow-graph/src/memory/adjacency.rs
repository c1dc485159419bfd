use std::sync::Arc;

use super::sorted::SortedSet;

/// A relationship as one of its nodes sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Link {
    /// The type's number in the graph. First, so that a hub's links are grouped by type.
    pub kind: u32,
    /// Second, so that a hub's links to one node are found by searching.
    pub node: u32,
    pub rel: u32,
}

const MAX_LIST: usize = 32;

/// A node's relationships in one direction. Most nodes need no allocation, and on a hub neither
/// removing a link nor following a rare type costs time in proportion to its degree.
#[derive(Clone, Debug)]
pub(super) enum Links {
    Inline(u8, [Link; 2]),
    List(Arc<[Link]>),
    Hub(Arc<SortedSet<Link>>),
}

const _: () = assert!(size_of::<Links>() <= 32);

impl Default for Links {
    fn default() -> Self {
        Self::Inline(0, Default::default())
    }
}

impl Links {
    /// The links, or the set if this is a hub.
    #[inline]
    pub fn view(&self) -> Result<&[Link], &SortedSet<Link>> {
        match self {
            Self::Inline(len, links) => Ok(&links[..usize::from(*len)]),
            Self::List(links) => Ok(links),
            Self::Hub(links) => Err(links),
        }
    }

    pub fn len(&self) -> usize {
        self.view().map_or_else(SortedSet::len, <[Link]>::len)
    }

    pub fn iter(&self) -> impl Iterator<Item = Link> {
        let of_hub = self.view().err().into_iter().flat_map(|hub| hub.iter_from(Link::default()));
        self.view().unwrap_or_default().iter().copied().chain(of_hub)
    }

    /// The relationships of one type that reach `node`.
    pub fn reaching(&self, kind: u32, node: u32) -> impl Iterator<Item = u32> {
        let fits = move |link: &Link| (link.kind, link.node) == (kind, node);
        let search = move |hub| SortedSet::iter_from(hub, Link { kind, node, rel: 0 });
        let of_hub = self.view().err().into_iter().flat_map(search).take_while(fits);
        let listed = self.view().unwrap_or_default().iter().copied().filter(fits);
        listed.chain(of_hub).map(|link| link.rel)
    }

    pub fn insert(&mut self, link: Link) {
        match self {
            Self::Inline(len @ (0 | 1), links) => {
                links[usize::from(*len)] = link;
                *len += 1;
            }
            Self::Inline(_, [first, second]) => *self = Self::List([*first, *second, link].into()),
            Self::List(links) => {
                let all = links.iter().copied().chain([link]);
                *self = if links.len() < MAX_LIST {
                    Self::List(all.collect())
                } else {
                    Self::Hub(Arc::new(SortedSet::new(all.collect())))
                };
            }
            Self::Hub(links) => Arc::make_mut(links).insert(link),
        }
    }

    pub fn remove(&mut self, link: Link) {
        if let Self::Hub(links) = self {
            Arc::make_mut(links).remove(link);
            if links.len() == 0 {
                *self = Self::default();
            }
        } else if let Ok(links) = std::mem::take(self).view() {
            links.iter().filter(|&&kept| kept != link).for_each(|&kept| self.insert(kept));
        }
    }
}
