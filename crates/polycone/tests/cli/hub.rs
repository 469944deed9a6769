//! Fetching a network, from a stand-in for the hub on this machine.

use crate::support::{Folder, Outcome, scene};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread::JoinHandle;

const MEGABYTE: usize = 1_000_000;
const PROXY_VARIABLES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];

/// The start of an answer, and the number of bytes that follow it.
type Answer = (String, usize);

fn answer(status: &str, promised: usize, sent: usize) -> Answer {
    (format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {promised}\r\n\r\n"), sent)
}

/// Gives the address, and afterwards the requests in lower case. `greet` has each connection first.
fn serve(answers: Vec<Answer>, greet: fn(&mut TcpStream)) -> (String, JoinHandle<Vec<String>>) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap().to_string();
    let exchange = move |(head, length): Answer| {
        let mut stream = server.accept().unwrap().0;
        greet(&mut stream);
        let lines = BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let request = lines.collect::<Vec<_>>().join("\n").to_lowercase();
        write!(stream, "{head}{}", "x".repeat(length)).unwrap();
        if head.is_empty() {
            // It stays silent until the other side gives up.
            let _ = stream.read(&mut [0]);
        }
        request
    };
    (address, std::thread::spawn(move || answers.into_iter().map(exchange).collect()))
}

fn fetch(folder: &Folder, address: &str, variables: &[(&str, &str)]) -> Outcome {
    folder.write_image("set/0.png", &scene([40, 40], &[], 0));
    let mut command = folder.command("embed set --features resnet18 -o X.npy");
    for name in PROXY_VARIABLES {
        command.env_remove(name).env_remove(name.to_lowercase());
    }
    command.env_remove("HF_HUB_CACHE").env_remove("HF_TOKEN").env_remove("HF_HOME").env_remove("XDG_CACHE_HOME");
    command.env("HOME", folder.path("home")).env("HUGGINGFACE_HUB_CACHE", "~/hub");
    command.env("HF_HUB_OFFLINE", "0").env("HF_ENDPOINT", format!("http://{address}"));
    Outcome::of(command.envs(variables.iter().copied()))
}

#[test]
fn a_failed_download_says_what_to_put_where_and_leaves_nothing_behind() {
    let folder = Folder::new();
    let (address, mock) = serve(vec![answer("404 No", 0, 0), answer("403 No", 0, 0), answer("200 OK", 9, 9)], |_| ());
    for (offline, cause) in [("1", "HF_HUB_OFFLINE"), ("0", "403"), ("0", "not the expected file")] {
        let place = "home/hub/models--timm--resnet18.a1_in1k/snapshots/";
        let source = "https://huggingface.co/timm/resnet18.a1_in1k/resolve/";
        fetch(&folder, &address, &[("HF_HUB_OFFLINE", offline)]).says(1, &[cause, place, source]);
        assert!(!folder.path("home/hub").exists() && !folder.path("X.npy").exists());
    }
    assert!(mock.join().unwrap()[1].contains("/resolve/main/"));
}

#[test]
fn a_download_goes_on_where_it_broke_off_within_a_run_and_in_the_next() {
    let folder = Folder::new();
    let refusals = [answer("403 No", 0, 0), answer("403 No", 0, 0)];
    let first_run = [
        (String::new(), 0),
        answer("200 OK", 9 * MEGABYTE, MEGABYTE),
        answer("503 Busy", 0, 0),
        answer("404 No", 0, 0),
    ];
    let mut answers = [&first_run[..], &[answer("206 Part", 8 * MEGABYTE, 5)], &refusals].concat();
    answers.extend(refusals);
    let (address, mock) = serve(answers, |_| ());
    let variables = [("HF_TOKEN", "hf_made_up"), ("HF_HUB_DOWNLOAD_TIMEOUT", "1")];
    fetch(&folder, &address, &variables).says(1, &["403"]);
    fetch(&folder, &address, &variables).says(1, &["403"]);

    let requests = mock.join().unwrap();
    assert!(requests.iter().all(|request| request.contains("authorization: bearer hf_made_up")));
    let start = |request: &String| request.split_once("range: bytes=").map(|(_, rest)| rest[..7].parse().unwrap());
    let starts: Vec<usize> = requests.iter().map(|request| start(request).unwrap_or(0)).collect();
    assert_eq!(starts, [&[0; 2][..], &[MEGABYTE; 3], &[MEGABYTE + 5; 4]].concat());
}

#[test]
fn a_spent_rate_limit_is_waited_out_unless_that_takes_too_long() {
    let limited = |seconds: u64| {
        let quotas = format!("RateLimit: \"api\";r=9;t=9000, \"resolvers\";r=0;t={seconds}");
        answer(&format!("429 Slow\r\n{quotas}"), 0, 0)
    };
    let folder = Folder::new();
    let (address, mock) = serve(vec![limited(2), limited(900)], |_| ());
    fetch(&folder, &address, &[]).says(1, &["the download waits 2 s", "asks to wait 900 s"]);
    assert!(mock.join().unwrap().iter().all(|request| !request.contains("/resolve/main/")));
}

#[test]
fn a_socks_proxy_is_used_unless_the_scheme_has_its_own() {
    fn shake_hands(stream: &mut TcpStream) {
        let mut greeting = [0; 2];
        stream.read_exact(&mut greeting).unwrap();
        stream.read_exact(&mut vec![0; greeting[1].into()]).unwrap();
        stream.write_all(&[5, 0]).unwrap();
        stream.read_exact(&mut [0; 10]).unwrap();
        stream.write_all(&[5, 0, 0, 1, 127, 0, 0, 1, 0, 0]).unwrap();
    }
    let folder = Folder::new();
    let unused = TcpListener::bind("127.0.0.1:0").unwrap();
    let hub = unused.local_addr().unwrap().to_string();
    let (proxy, mock) = serve(vec![answer("200 OK", 9, 9)], shake_hands);
    let socks = format!("socks5://{proxy}");
    fetch(&folder, &hub, &[("ALL_PROXY", &socks)]).says(1, &["not the expected file"]);
    assert!(mock.join().unwrap()[0].contains("model.safetensors"));

    let (proxy, mock) = serve(vec![answer("403 No", 0, 0)], |_| ());
    fetch(&folder, &hub, &[("ALL_PROXY", &socks), ("http_proxy", &format!("http://{proxy}"))]).says(1, &["403"]);
    assert!(mock.join().unwrap()[0].starts_with(&format!("connect {hub}")));
}
