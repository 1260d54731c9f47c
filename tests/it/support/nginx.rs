//! nginx on loopback, with a certificate that the test makes.

use std::fs;
use std::net::TcpStream;

use reqwest::Certificate;

use super::{Home, Running};

/// A kill would leave its workers running.
pub(crate) struct Nginx(Option<Running>);

impl Nginx {
    /// `site` goes in its `http` block, and listens on `front`. Relative paths in it are in `home`.
    pub(crate) fn start(home: &Home, front: &str, site: &str) -> Self {
        let folder = home.path("").display().to_string();
        let temporary =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path tmp;"));
        let main = format!(
            "daemon off; pid nginx.pid; events {{}} http {{ access_log off; {}\n{site}}}",
            temporary.concat()
        );
        home.write("nginx.conf", main);
        let program = "/usr/sbin/nginx";
        assert!(fs::exists(program).unwrap(), "nginx is not installed; run `apt-get install nginx-light`");
        let mut nginx =
            Running::start(home.program(program).args(["-p", &folder, "-c", "nginx.conf", "-e", "stderr"]));
        // It writes this file once the port is its own.
        nginx.wait_for("its start", |_| {
            home.path("nginx.pid").exists().then(|| TcpStream::connect(front).unwrap())
        });
        Self(Some(nginx))
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let nginx = self.0.take().unwrap();
        nginx.signal("TERM");
        nginx.finish();
    }
}

/// Writes `tls.key` and `tls.crt`, for 127.0.0.1.
pub(crate) fn certify(home: &Home) -> Certificate {
    let arguments = "req -x509 -newkey ec -pkeyopt group:P-256 -nodes -keyout tls.key -out tls.crt -subj /CN=test \
                     -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    Running::start(home.program("openssl").args(arguments.split(' '))).finish().ok();
    Certificate::from_pem(home.read("tls.crt").as_bytes()).unwrap()
}
