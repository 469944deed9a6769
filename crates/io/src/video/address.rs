//! Where a camera is: a device, or an RTSP address. An address may hold a password, which is never shown.

use crate::Result;
use crate::error::At;
use std::path::{Path, PathBuf};

const AFTER_SCHEME: &str = "://";
const SCHEMES: [&str; 2] = ["rtsp", "rtsps"];
const RTSP_PROTOCOLS: &str = "rtsp,rtsps,rtp,srtp,tcp,udp,tls,crypto";
/// Linux calls its cameras so.
const DEVICE: &str = "/dev/video";
const DEVICE_LINKS: &str = "/dev/v4l/";
/// In a name or a password, ffmpeg would take these for the start of the host or of the path.
const DELIMITERS: &str = "/?#@ ";

/// Whether the text starts with a host, any port and a path, and goes on to a setting.
fn reaches_settings(text: &str) -> bool {
    let Some((authority, path)) = text.split_once(['/', '?']) else { return false };
    let port = authority.rsplit_once(':').map(|(_, port)| port);
    path.contains('=') && port.is_none_or(|port| port.parse::<u16>().is_ok())
}

/// Any name and password, and the rest, of what follows the scheme. An `@` among the settings ends no password.
fn split_user(text: &str) -> (Option<&str>, &str) {
    let before_settings = text.split('@').take_while(|piece| !reaches_settings(piece)).count();
    let end = text.match_indices('@').take(before_settings).last();
    end.map_or((None, text), |(end, _)| (Some(&text[..end]), &text[end + 1..]))
}

/// An address without its name, its password and its settings, among which some cameras take a password too. Any other
/// text gives `None`.
pub fn shown_address(text: &str) -> Option<String> {
    let (scheme, rest) = text.split_once(AFTER_SCHEME)?;
    let (user, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
    // The `@` may be among the settings, and what follows it more of those. `split_user` has to choose; this hides both.
    let rest = if user.contains('=') && user.contains(['/', '?']) { "" } else { rest };
    let steps = rest.split(['?', '#']).next().unwrap_or_default().split('/');
    Some(format!("{scheme}{AFTER_SCHEME}{}", Vec::from_iter(steps.take_while(|step| !step.contains('='))).join("/")))
}

/// A camera, as ffmpeg is told of it.
pub struct Address {
    /// What messages and results call it.
    pub name: PathBuf,
    /// The last is its place.
    pub(super) arguments: Vec<String>,
}

impl Address {
    /// The camera that an input stands for, unless it is a file.
    pub fn of(input: &Path) -> Result<Option<Self>> {
        let Some(text) = input.to_str().filter(|_| !input.is_file() && !input.is_dir()) else { return Ok(None) };
        let device = |format: &str, place: String| Self {
            name: input.into(),
            arguments: vec!["-f".into(), format.into(), "-i".into(), place],
        };
        Ok(match shown_address(text) {
            Some(name) => Some(Self::on_network(text, name.into())?),
            None if text.starts_with(DEVICE) || text.starts_with(DEVICE_LINKS) => Some(device("v4l2", text.into())),
            None if text.parse::<u8>().is_err() => None,
            None if cfg!(target_os = "macos") => Some(device("avfoundation", text.into())),
            None if cfg!(windows) => Some(device("vfwcap", text.into())),
            None => Some(device("v4l2", format!("{DEVICE}{text}"))),
        })
    }

    fn on_network(address: &str, name: PathBuf) -> Result<Self> {
        let known =
            address.split_once(AFTER_SCHEME).filter(|(scheme, _)| SCHEMES.contains(&scheme.to_lowercase().as_str()));
        let (scheme, rest) = known.ok_or_else(|| {
            At::file(&name).error("only rtsp:// and rtsps:// addresses are read; download a file first")
        })?;
        let (user, rest) = split_user(rest);
        let escaped =
            |letter: char| if DELIMITERS.contains(letter) { format!("%{:02X}", letter as u8) } else { letter.into() };
        let user = user.map(|user| format!("{}@", String::from_iter(user.chars().map(escaped)))).unwrap_or_default();
        let place = format!("{}{AFTER_SCHEME}{user}{rest}", scheme.to_lowercase());
        let arguments = ["-protocol_whitelist", RTSP_PROTOCOLS, "-rtsp_flags", "prefer_tcp", "-i", &place];
        Ok(Self { name, arguments: arguments.map(String::from).into() })
    }
}

/// A message with each address in it as it may be shown.
pub(super) fn without_passwords(message: &str) -> String {
    Vec::from_iter(message.split(' ').map(|word| shown_address(word).unwrap_or_else(|| word.into()))).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_password_is_taken_for_the_host() {
        for (text, user, rest) in [
            ("camera/live?password=a@s3cret", None, "camera/live?password=a@s3cret"),
            ("me:s3@camera:554/live?key=a@b", Some("me:s3"), "camera:554/live?key=a@b"),
            ("me:s3/c=@camera/live", Some("me:s3/c="), "camera/live"),
            ("me:s3@c@camera", Some("me:s3@c"), "camera"),
        ] {
            assert_eq!(split_user(text), (user, rest));
        }
    }

    #[test]
    fn no_spelling_of_a_password_is_shown() {
        for (address, shown) in [
            ("rtsp://admin:s3cret@camera:554/live/1", "rtsp://camera:554/live/1"),
            ("RTSP://admin:s3/c#r?e t@@camera/live", "RTSP://camera/live"),
            ("rtsp://camera/live?user=admin&password=s3cret", "rtsp://camera/live"),
            ("rtsp://camera/user=admin_password=s3cret_channel=1.sdp", "rtsp://camera"),
            ("rtsp://camera/live?password=a@s3cret", "rtsp://"),
        ] {
            let Address { name, arguments } = Address::of(address.as_ref()).unwrap().unwrap();
            let message = without_passwords(&format!("Error opening input file {}.", arguments[arguments.len() - 1]));
            assert!(name == Path::new(shown) && !message.contains("s3"), "{name:?} {message}");
        }
        let refusal = Address::of("https://me:s3cret@camera/a.mjpg".as_ref()).err().unwrap().to_string();
        assert!(refusal.starts_with("https://camera/a.mjpg: only rtsp"), "{refusal}");
        assert!(Address::of("film.mp4".as_ref()).unwrap().is_none());
    }
}
