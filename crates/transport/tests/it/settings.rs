use std::time::Duration;

use bulkwire_transport::{ExposeSecret, Settings, SettingsError, SslMode};

fn parse(url: &str) -> Result<Settings, SettingsError> {
    Settings::parse(url, &[], |_| None)
}

#[test]
fn every_spelling_gives_its_parts() {
    let cases = [
        ("vertica://u:p@h/db", "vertica://u@h:5433/db", Some("p")),
        ("netezza://", "netezza://localhost:5480/", None),
        ("PostgreSQL://a,b:1,[::1]:2,[::1]/d", "postgres://a:5432,b:1,[::1]:2,[::1]:5432/d", None),
        ("postgres://m%40e:a%2Fb%25+@h/d%20b", "postgres://m@e@h:5432/d b", Some("a/b%+")),
        ("postgres://u:p@s;s:#@h", "postgres://u@h:5432/", Some("p@s;s:#")),
        ("postgres:///?host=::1&port=7&dbname=d", "postgres://[::1]:7/d", None),
        ("jdbc:vertica://h:1/db?User=me@corp&Password=p@;s", "vertica://me@corp@h:1/db", Some("p@;s")),
        ("jdbc:netezza://h/DB;user=u;password=a&b;", "netezza://u@h:5480/DB", Some("a&b")),
        ("jdbc:netezza://h/DB?user=u;password=p", "netezza://u@h:5480/DB", Some("p")),
        ("jdbc:postgresql://h/d?user=u&password=a%26b", "postgres://u@h:5432/d", Some("a&b")),
    ];
    for (url, shown, password) in cases {
        let settings = parse(url).unwrap();
        assert_eq!(settings.to_string(), shown);
        assert_eq!(settings.password.as_ref().map(ExposeSecret::expose_secret), password, "{url}");
        settings.parameters.refuse_rest().unwrap();
    }
}

#[test]
fn jdbc_names_set_tls_and_the_timeout() {
    let cases = [
        ("", None, 30),
        ("TLSmode=REQUIRE&LoginTimeout=5", Some(SslMode::Require), 5),
        ("ssl=true&connectTimeout=6", Some(SslMode::VerifyFull), 6),
        ("ssl=true&sslmode=require", Some(SslMode::Require), 30),
        ("securityLevel=onlyUnsecured", Some(SslMode::Disable), 30),
        ("securityLevel=onlySecured&caCertFile=ca.pem", Some(SslMode::VerifyFull), 30),
    ];
    for (query, mode, seconds) in cases {
        let settings = parse(&format!("jdbc:netezza://h/d?{query}")).unwrap();
        assert_eq!((settings.tls.mode, settings.connect_timeout), (mode, Duration::from_secs(seconds)), "{query}");
        settings.parameters.refuse_rest().unwrap();
    }
}

#[test]
fn variables_fill_only_what_the_url_leaves_out() {
    let variables = [("host", "H"), ("port", "P"), ("user", "U"), ("database", "D"), ("sslmode", "M")];
    let environment =
        [("H", "a,b:2"), ("P", "1"), ("U", "u"), ("D", ""), ("M", "disable"), ("BULKWIRE_SSLMODE", "require")];
    let parse = |url| {
        let lookup = |name: &str| environment.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned());
        Settings::parse(url, &variables, lookup).unwrap()
    };
    let filled = parse("vertica://");
    assert_eq!((filled.to_string().as_str(), filled.tls.mode), ("vertica://u@a:1,b:2/", Some(SslMode::Require)));
    assert_eq!(filled.database, None);
    let given = parse("vertica://me@h:3/d?ssl=true");
    assert_eq!((given.to_string().as_str(), given.tls.mode), ("vertica://me@h:3/d", Some(SslMode::VerifyFull)));
}

#[test]
fn a_refusal_names_the_setting() {
    let cases = [
        ("mysql://h", "vertica://"),
        ("vertica://h:0", "host"),
        ("vertica://[::1", "host"),
        ("postgres://%2Ftmp/d", "Unix sockets"),
        ("vertica://h?sslmode=allow", "sslmode"),
        ("vertica://h?sslmode=verify-ca", "sslrootcert"),
        ("vertica://h?sslcert=c.pem", "sslkey"),
        ("vertica://h?connect_timeout=-1", "connect_timeout"),
        ("vertica://h?allow_cleartext=maybe", "allow_cleartext"),
        ("vertica://h/d%00", "NUL"),
        ("vertica://h?sslmod=require", "\"sslmod\""),
    ];
    for (url, named) in cases {
        let refusal = parse(url).and_then(|settings| settings.parameters.refuse_rest()).unwrap_err().to_string();
        assert!(refusal.contains(named), "{url}: {refusal}");
    }
}

#[test]
fn no_piece_of_a_password_is_shown_however_the_url_is_mangled() {
    let shapes = [
        "vertica://u:{}@h/d",
        "vertica://u:{}@h",
        "vertica:/u:{}@h/d",
        "vertica://u:{}",
        "vertica://h/d?password={}",
        "vertica://h/d?oauth_access_token={}",
        "vertica://h/d?user=u;password={}",
        "vertica://h/d&password={}",
        "jdbc:netezza://h/d;password={}",
        "jdbc:netezza://h;password={}",
    ];
    for shape in shapes {
        for middle in ["", "/", "?", "#", "@", ":", ";", "&", "=", ",", "%", "%ff", "@x/", "/x?", "?x=", "&x=", ";x="] {
            let url = shape.replace("{}", &format!("hush{middle}hush"));
            let shown = match parse(&url) {
                Ok(settings) => format!("{settings} {settings:?} {:?}", settings.parameters.refuse_rest()),
                Err(error) => format!("{error} {error:?}"),
            };
            // With no host after it, the text after an @ is the host by any reading.
            assert!(
                !shown.contains("hush") || (shape.ends_with(":{}") && middle.contains(['@', ','])),
                "{url}: {shown}"
            );
        }
    }
}
