//! Turns the options of a URL written for libpq into those that tokio-postgres knows.

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;

use crate::tls::PinnedName;

/// Options that tokio-postgres reads itself, with the values that it takes.
const PASSED: &[(&str, &str)] = &[
    ("application_name", "UTF-8 text"),
    ("channel_binding", "disable, prefer or require"),
    ("connect_timeout", "whole seconds"),
    ("dbname", "UTF-8 text"),
    ("host", "a name, an address or a socket's folder"),
    ("hostaddr", "IP addresses"),
    ("keepalives", "0 or 1"),
    ("keepalives_count", "a number"),
    ("keepalives_idle", "whole seconds"),
    ("keepalives_interval", "whole seconds"),
    ("keepalives_retries", "a number"),
    ("load_balance_hosts", "disable or random"),
    ("options", "UTF-8 text"),
    ("password", "UTF-8 text"),
    ("port", "numbers up to 65535"),
    ("sslmode", "disable, allow, prefer, require, verify-ca or verify-full"),
    ("sslnegotiation", "postgres or direct"),
    ("target_session_attrs", "any, read-write or primary, since saves are written"),
    ("tcp_user_timeout", "whole milliseconds"),
    ("user", "UTF-8 text"),
];

/// libpq's other options, with the values that ask for what is done anyway. An empty value always does.
const UNSUPPORTED: &[(&str, &[&str])] = &[
    ("client_encoding", &["UTF8", "UTF-8", "unicode", "auto"]),
    ("gssdelegation", &["0"]),
    ("gssencmode", &["disable", "prefer"]),
    ("gsslib", &["gssapi", "sspi"]),
    ("krbsrvname", &["postgres"]),
    ("max_protocol_version", &["3.0", "3.2", "latest"]),
    ("min_protocol_version", &["3.0"]),
    ("oauth_client_id", &[]),
    ("oauth_client_secret", &[]),
    ("oauth_issuer", &[]),
    ("oauth_scope", &[]),
    ("passfile", &[]),
    ("replication", &["0", "false", "off", "no"]),
    ("require_auth", &[]),
    ("requirepeer", &[]),
    ("requiressl", &["0"]),
    ("scram_client_key", &[]),
    ("scram_server_key", &[]),
    ("service", &[]),
    ("ssl", &[]),
    ("ssl_max_protocol_version", &["TLSv1.3"]),
    ("ssl_min_protocol_version", &["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"]),
    ("sslcert", &[]),
    ("sslcertmode", &["disable", "allow"]),
    ("sslcompression", &["0"]),
    ("sslcrl", &[]),
    ("sslcrldir", &[]),
    ("sslkey", &[]),
    ("sslkeylogfile", &[]),
    ("sslpassword", &[]),
    ("sslsni", &["1"]),
];

pub(super) struct Options {
    /// What is left for tokio-postgres, each as `name=value`.
    pub passed: Vec<String>,
    /// The value of `sslrootcert`.
    pub roots: Option<String>,
    pub pinned_name: PinnedName,
    pub fallback_application_name: Option<String>,
}

impl Options {
    /// Reads what follows a URL's `?`. An error names the option, but never quotes a value.
    ///
    /// `follows_user` says that the URL has an `@` before it. Otherwise the `?` may be inside a password.
    pub fn parse(query: &str, follows_user: bool) -> Result<Self, String> {
        let mut options = Self {
            passed: Vec::new(),
            roots: None,
            pinned_name: PinnedName::Unchecked,
            fallback_application_name: None,
        };
        let mut may_be_secret = !follows_user;
        for (number, option) in (1..).zip(query.split('&')).filter(|(_, option)| !option.is_empty()) {
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            let name = decode(name);
            if !options.take(&name, value)? {
                return Err(unknown(&name, number, may_be_secret));
            } else if !option.contains('=') {
                return Err(format!("the option `{name}` needs = and a value"));
            }
            // What follows may be the rest of a password with an unescaped `&`.
            may_be_secret |= name.ends_with("password");
        }
        Ok(options)
    }

    /// Returns whether the option is known. Its value is still percent-encoded.
    fn take(&mut self, name: &str, encoded: &str) -> Result<bool, String> {
        let value = decode(encoded);
        if name == "sslmode" {
            self.pinned_name = if value == "verify-full" { PinnedName::Checked } else { PinnedName::Unchecked };
        }
        let translated = match (name, &*value) {
            ("sslrootcert", _) => {
                self.roots = Some(value).filter(|path| !path.is_empty());
                return Ok(true);
            }
            ("fallback_application_name", _) => {
                self.fallback_application_name = Some(value);
                return Ok(true);
            }
            // Every mode with TLS checks the certificate.
            ("sslmode", "verify-ca" | "verify-full") | ("ssl", "true") | ("requiressl", "1") => {
                "sslmode=require".into()
            }
            ("sslmode", "allow") => "sslmode=prefer".into(),
            ("target_session_attrs", "primary") => "target_session_attrs=read-write".into(),
            ("keepalives_count", _) => format!("keepalives_retries={encoded}"),
            _ => format!("{name}={encoded}"),
        };
        if PASSED.iter().any(|(known, _)| *known == name) || translated == "sslmode=require" {
            self.pass(name, translated)?;
        } else if let Some((_, harmless)) = UNSUPPORTED.iter().find(|(known, _)| *known == name) {
            require_harmless(name, &value, harmless)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Tries an option alone, since the parser's own error does not always say which one it is about.
    fn pass(&mut self, name: &str, option: String) -> Result<(), String> {
        if let Some((_, values)) = PASSED.iter().find(|(known, _)| *known == name)
            && format!("postgres://?{option}").parse::<Config>().is_err()
        {
            return Err(format!("the option `{name}` takes {values}"));
        }
        self.passed.push(option);
        Ok(())
    }
}

fn require_harmless(name: &str, value: &str, harmless: &[&str]) -> Result<(), String> {
    if value.is_empty() || harmless.iter().any(|harmless| harmless.eq_ignore_ascii_case(value)) {
        Ok(())
    } else if harmless.is_empty() {
        Err(format!("the option `{name}` is not supported: leave it out"))
    } else {
        Err(format!("the option `{name}` is supported only as {}", harmless.join(" or ")))
    }
}

fn unknown(name: &str, number: usize, may_be_secret: bool) -> String {
    let known = PASSED.iter().map(|option| option.0).chain(UNSUPPORTED.iter().map(|option| option.0));
    let nearest =
        known.chain(["sslrootcert"]).find(|known| strsim::damerau_levenshtein(known, &name.to_lowercase()) <= 1);
    let advice = nearest.map_or("leave it out".into(), |nearest| format!("did you mean `{nearest}`?"));
    match may_be_secret {
        true => format!("option {number} after ? is not one of libpq's: {advice}"),
        false => format!("the option `{}` is not one of libpq's: {advice}", name.escape_debug()),
    }
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(query: &str, follows_user: bool) -> String {
        Options::parse(query, follows_user).err().unwrap()
    }

    #[test]
    fn an_option_that_is_refused_is_named_without_its_value() {
        let unsupported = UNSUPPORTED.iter().map(|option| option.0);
        let invalid = ["sslmode", "port", "hostaddr", "connect_timeout", "keepalives_count", "target_session_attrs"];
        for name in unsupported.chain(invalid) {
            for follows_user in [false, true] {
                let refusal = refusal(&format!("application_name=a&{name}=hunter2"), follows_user);
                assert!(refusal.contains(&format!("`{name}`")) && !refusal.contains("hunter2"), "{refusal}");
            }
        }
        assert_eq!(
            refusal("gssencmode=require", true),
            "the option `gssencmode` is supported only as disable or prefer"
        );
        assert_eq!(refusal("sslrootcert", true), "the option `sslrootcert` needs = and a value");
    }

    #[test]
    fn an_unknown_option_is_named_unless_it_may_be_part_of_a_password() {
        assert_eq!(refusal("pgbouncer=true", true), "the option `pgbouncer` is not one of libpq's: leave it out");
        assert_eq!(refusal("password=hun&ter2", true), "option 2 after ? is not one of libpq's: leave it out");
        assert_eq!(refusal("SSLmod=require", false), "option 1 after ? is not one of libpq's: did you mean `sslmode`?");
    }

    #[test]
    fn libpqs_spellings_become_the_drivers() {
        let query = "ssl=true&requiressl=1&sslcert=&keepalives_count=3&&target_session_attrs=primary&gssencmode=prefer";
        let passed = ["sslmode=require", "sslmode=require", "keepalives_retries=3", "target_session_attrs=read-write"];
        assert_eq!(Options::parse(query, true).unwrap().passed, passed);
    }
}
