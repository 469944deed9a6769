//! Finding the photos that one file of labels is about, although they may have been moved, renamed or swapped.

use super::labels::Record;
use super::listing::Listing;
use super::photo_file::PhotoFile;
use crate::annotations::spelling;
use rayon::prelude::*;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

/// A record, with the name that it was saved under.
pub type Named = (String, Arc<Record>);

#[derive(Default)]
pub struct Located {
    /// By the present names of their photos.
    pub found: BTreeMap<String, Named>,
    /// The records whose photos are nowhere in the folder.
    pub lost: Vec<Named>,
}

/// No photo gets two records. The surer ways of finding one come first.
pub fn locate(records: Vec<Named>, listing: &Listing) -> Located {
    let is_in_place = |(name, record): &Named| {
        let photo = listing.photo(name);
        // A copy that was made while its photo was broken must not keep the user's own record from that photo.
        photo.is_some_and(|photo| record.fingerprint.map_or(!record.is_copy(), |own| photo.fingerprint() == Some(own)))
    };
    let (in_place, lost): (Vec<Named>, Vec<Named>) = records.into_par_iter().partition(is_in_place);
    let mut located = Located { found: in_place.into_iter().map(|own| (own.0.clone(), own)).collect(), lost };
    if !located.lost.is_empty() {
        located.by_content(listing);
        // A photo that was changed or cut short has only its name left.
        located.claim(|(name, _), _| listing.photo(name).map(|photo| &**photo));
        located.by_stem_and_pixels(listing);
        located.by_last_name(listing);
    }
    located
}

impl Located {
    /// Gives each lost record the photo that `find` names for it, unless that has a record.
    fn claim<'a>(&mut self, find: impl Fn(&Named, &Self) -> Option<&'a PhotoFile>) {
        for named in std::mem::take(&mut self.lost) {
            match find(&named, self).filter(|photo| self.is_free(photo)) {
                Some(photo) => drop(self.found.insert(photo.name.clone(), named)),
                None => self.lost.push(named),
            }
        }
    }

    fn is_free(&self, photo: &PhotoFile) -> bool {
        !self.found.contains_key(&photo.name)
    }

    fn by_content(&mut self, listing: &Listing) {
        let mut by_length = HashMap::<u64, Vec<&PhotoFile>>::new();
        for photo in listing.photos.iter().filter(|photo| self.is_free(photo)) {
            by_length.entry(photo.stamp.map_or(0, |stamp| stamp.bytes)).or_default().push(photo);
        }
        // Only those of a length that is sought are opened.
        let sought = self.lost.iter().filter_map(|(_, record)| by_length.remove(&record.fingerprint?.bytes));
        let mut by_fingerprint = HashMap::<_, Vec<&PhotoFile>>::new();
        for photo in sought.flatten() {
            by_fingerprint.entry(photo.fingerprint()).or_default().push(photo);
        }
        self.claim(|(name, record), located| {
            let copies = by_fingerprint.get(&Some(record.fingerprint?))?.iter().filter(|photo| located.is_free(photo));
            copies.min_by_key(|photo| photo.path.file_name() != Path::new(name).file_name()).copied()
        });
    }

    /// A program that sorts photos into folders may also rewrite their metadata, which changes their length.
    fn by_stem_and_pixels(&mut self, listing: &Listing) {
        let by_stem = self.free_by_stem(listing);
        self.claim(|(name, record), located| {
            let same_stem = record.fingerprint.and(by_stem.get(&spelling::stem(Path::new(name))))?;
            same_stem.iter().copied().find(|photo| located.is_free(photo) && photo.fits(record))
        });
    }

    /// The photos that have no record, as long as any record lacks its photo.
    fn free_by_stem<'a>(&self, listing: &'a Listing) -> HashMap<String, Vec<&'a PhotoFile>> {
        let mut by_stem = HashMap::<String, Vec<&PhotoFile>>::new();
        for photo in listing.photos.iter().filter(|photo| !self.lost.is_empty() && self.is_free(photo)) {
            by_stem.entry(spelling::stem(&photo.path)).or_default().push(photo);
        }
        by_stem
    }

    /// Records that have no fingerprint follow a photo of their size and stem into a subfolder or out of one. A
    /// neighbouring folder is not searched, since cameras use the same names on every card.
    fn by_last_name(&mut self, listing: &Listing) {
        let mut wanted = HashMap::<String, usize>::new();
        for (name, _) in self.lost.iter().filter(|(_, record)| record.fingerprint.is_none()) {
            *wanted.entry(spelling::stem(Path::new(name))).or_default() += 1;
        }
        let by_stem = self.free_by_stem(listing);
        self.claim(|(name, record), _| {
            let stem = spelling::stem(Path::new(name));
            let &[photo] = &by_stem.get(&stem)?[..] else { return None };
            let [old, new] = [name, &photo.name].map(|name| Vec::from_iter(spelling::folders(Path::new(name))));
            let is_nested = |a: &[String], b: &[String]| a.starts_with(b) || a.ends_with(b);
            let is_near = is_nested(&old, &new) || is_nested(&new, &old);
            let is_alone = record.fingerprint.is_none() && wanted.get(&stem) == Some(&1);
            (is_alone && is_near && photo.fits(record)).then_some(photo)
        });
    }
}
