//! SAM, fetched once something needs it.

use crate::features::Backbone;
use crate::masks::Sam;
use crate::{Error, Result};
use polycone_learn::{Monitor, refuse};
use std::sync::OnceLock;

pub struct LazySam<'a> {
    published: Option<&'a Backbone>,
    monitor: Monitor<'a>,
    fetched: OnceLock<Result<Sam>>,
}

impl<'a> LazySam<'a> {
    /// The one that is `at_hand`, or else the `published` one.
    pub fn new(at_hand: Option<Sam>, published: Option<&'a Backbone>, monitor: Monitor<'a>) -> Self {
        Self { published, monitor, fetched: at_hand.map_or_else(OnceLock::new, |sam| Ok(sam).into()) }
    }

    /// The inner error says why it cannot be had.
    pub fn get(&self) -> Result<Result<&Sam, String>> {
        let fetch = || match self.published {
            Some(published) => Sam::of(published, self.monitor),
            None => refuse!(Setting, "no network that outlines was given"),
        };
        match self.fetched.get_or_init(fetch) {
            Ok(sam) => Ok(Ok(sam)),
            Err(Error::Cancelled) => Err(Error::Cancelled),
            Err(cause) => Ok(Err(cause.to_string())),
        }
    }

    /// For a class whose masks cannot be learned without it.
    pub fn teacher_of(&self, class: &str) -> Result<&Sam> {
        match self.get()? {
            Ok(sam) => Ok(sam),
            Err(cause) => refuse!(Data, "the class {class:?} has too few outlines to learn masks without SAM: {cause}"),
        }
    }

    /// `None` if nothing has asked for it.
    pub fn into_fetched(self) -> Option<Result<Sam>> {
        self.fetched.into_inner()
    }
}
