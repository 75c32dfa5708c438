use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::vendors::KEYS;
use crate::text::redact::tests::{RANDOM, assert_masked};

/// Each secret stands between « and ». An example without them must stay as it is.
fn check(examples: &[&str]) {
    for example in examples {
        assert_masked(&example.replace("RANDOM", &RANDOM[..32]).replace("MADE", "Xr4tW9pLq2Vn"));
    }
}

#[test]
fn a_name_and_its_value_in_two_fields() {
    check(&[
        "env:\n  - name: DB_PASSWORD\n    value: \"«swordfish»\"\n  - name: MODE\n    value: fast-lane",
        "    7→  - name: API_TOKEN\n    8→    value: «MADE»\n",
        "- value: «hunter22»\n  name: SMTP_PASSWORD\n",
        r#"{"Name": "/prod/db/password", "Type": "SecureString", "Value": "«swordfish»"}"#,
        r#"[{"value":"«swordfish»","key":"client_secret"},{"key":"mode","value":"fast-lane"}]"#,
        r#"{"lines":["+  - name: DB_PASSWORD","+    value: «swordfish»"]}"#,
        r#"{"OutputKey":"DbPassword","OutputValue":"«swordfish»"}"#,
        "ParameterKey=DbPassword,ParameterValue=«swordfish»",
        "variable \"db_password\" {\n  type = string\n  default = \"«swordfish»\"\n}",
        "gh secret set API_KEY --body \"«swordfish»\"",
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: shop\n      key: password\n- name: B\n  value: fast-lane",
        r#"{"name":"get_token","input":{"value":"fast-lane-12345"}}"#,
        "Field(name=\"password\", value=form.password)",
    ]);
}

#[test]
fn a_name_and_its_value_as_arguments() {
    check(&[
        "define('DB_PASSWORD', '«hunter22»');",
        "source.setPassword(\"«swordfish»\");",
        r#"["psql", "--password", "«hunter22»", "shop"]"#,
        r#"{"command":["curl","-u","shop:«swordfish»"]}"#,
        "args:\n  - --token\n  - «MADE»\n",
        "ENV API_KEY «hunter22»\n",
        "aws configure set aws_secret_access_key «RANDOM»",
        "| SMTP_PASSWORD | «MADE» |",
        "token: «cpXzkIRPxBFWGy»,",
        "fields = [\"password\", \"address1\"]; get(\"token\", \"default\"); the token getUserByNameAndId",
        "  --password string   The password; use --token base64url",
    ]);
}

#[test]
fn markup_sql_and_connection_strings() {
    check(&[
        "<server><password>«swordfish»</password><db:apiKey kind=\"x\">\n «MADE»\n</db:apiKey></server>",
        "<Secret><![CDATA[«sword<fish»]]></Secret>",
        "<add key=\"ApiKey\" value=\"«swordfish»\"/><add key=\"Mode\" value=\"fast-lane\"/>",
        "<string name=\"api_key\">«swordfish»</string>",
        "<key>Password</key>\n<string>«swordfish»</string>",
        "create role shop with login encrypted password '«swordfish»';",
        "CREATE USER 'a'@'%' IDENTIFIED WITH caching_sha2_password BY '«swordfish»';",
        "ALTER USER shop IDENTIFIED BY «swordfish»;",
        "CREATE LOGIN shop WITH PASSWORD = N'«swordfish»'; SET PASSWORD FOR 'a'@'h' = '«swordfish»';",
        "Server=db;Uid=shop;Pwd=«swordfish»;Encrypt=yes",
        "host=db user=shop password=«Swordfish» sslmode=require",
        "<password>${env.PASS}</password> Vec<Token> x; <label id=\"password\">Password</label>",
        "each user is identified by their name; connect(host=host, password=given)",
    ]);
}

#[test]
fn a_commands_options() {
    check(&[
        "curl -sSu shop:«swordfish» https://ci.example && curl \\\n  --user='x' -u 'a:«sword7fish»'",
        "mysql -h db -u root -p«swordfish» shop; mysqldump -p'«swordfish»' shop",
        "sshpass -p «swordfish» ssh -p 2222 host",
        "docker login -u shop -p «swordfish» r.example",
        "redis-cli -a «swordfish» ping; sqlcmd -U sa -P '«swordfish»'",
        "htpasswd -b users shop «swordfish»",
        "smbclient //h/s -U shop%«swordfish»",
        "keytool -list -storepass «hunter22»; openssl rsa -passin pass:«swordfish»",
        "echo '«swordfish»' | docker login --password-stdin; echo root:«swordfish» | chpasswd",
        "mosquitto_pub -u a -P «swordfish»; openssl enc -aes256 -k «swordfish»; ssh-keygen -N '«swordfish»'",
        "useradd -p «swordfish» shop; rabbitmqctl add_user shop «swordfish»",
        "ConvertTo-SecureString '«swordfish»' -AsPlainText; ConvertTo-SecureString $given",
        "mysql -u root -p shop; curl -u \"$USER:$PASS\" x; docker run --name mongo -p 27017:27017 mongo",
        "mysql_install -prefix x; echo hello | sudo -s; mkdir login -p",
    ]);
}

#[test]
fn a_password_beside_its_user() {
    check(&[
        r#"requests.get(url, auth=("shop", "«hunter22»")); smtp.login(user, '«MADE»')"#,
        r#"new NetworkCredential("shop", "«hunter22»"); getConnection(url, "shop", "«hunter22»")"#,
        "INSERT INTO users (id, name, password) VALUES (1, 'shop', '«swordfish»'),\n(2, 'b', '«hunter22»');",
        "DSN=shop:«swordfish»@tcp(db:3306)/shop",
        "sqlplus -s shop/«swordfish»@db; jdbc:oracle:thin:shop/«swordfish»@db:1521",
        r#"login("shop", given); auth("scope", "read_only"); Sprintf("%s:%s@tcp(%s)"); jdbc:oracle:thin:@db/shop"#,
        r#"authenticate(request, "oauth2"); sign_auth(key, "hmac-sha256"); getConnection(url, "utf8mb4")"#,
        "INSERT INTO users (name, password) VALUES (?, ?); sqlplus / as sysdba; sqlplus ",
    ]);
}

#[test]
fn a_programs_own_name_for_a_password() {
    check(&[
        "psk=\"«hunter22»\"\nrequirepass «hunter22»\nPresharedKey = «RANDOM=»\n",
        r#"<Connector keystorePass="«hunter22»"/>"#,
        r#"{"psk":"«hunter22»"}"#,
        "let psk = derive(secret); psk: PresharedKey,\n",
    ]);
}

#[test]
fn a_password_field_in_html() {
    check(&[
        r#"<input type="password" name="pw" value="«swordfish»"><input type="text" value="fast-lane">"#,
        "<INPUT value='«sword fish»' class=\"a b\" required\n  TYPE=password/>",
        "<input type=password name=pw value=«hunter22»>",
        r#"print("<input name=\"pw\" value=\"«swordfish»\" type=\"password\">")"#,
        r#"<input type="password" name="password"> <input type="submit" value="Continue">"#,
        r#"<input type="password" :value="form.typed"> <input type="password" value={typed} />"#,
        r#"<input type="password" name="a" value="{{ typed }}"> <input type="password" name="a" value="<?= $a ?>">"#,
        r#"<input type="password" name="a" value="' + typed + '"> <input type="password" name="a" value="••••••">"#,
    ]);
}

#[test]
fn a_password_for_redis() {
    check(&[
        "127.0.0.1:6379> auth «swordfish»\nOK\nredis> AUTH shop «swordfish»\n",
        "AUTH «hunter22»\r\nHELLO 3 AUTH default «hunter22»\r\n",
        "redis-cli -h db AUTH «hunter22» && redis-cli auth shop '«sword fish»'",
        r#"printf "AUTH «hunter22»\r\nPING\r\n" | nc db 6379; echo 'AUTH «MADE»' | nc db 6379"#,
        "REDISCLI_AUTH=«hunter22» redis-cli ping; valkey-cli -p 6379 -a «swordfish»",
        "AUTH LOGIN PLAIN\nAUTH CRAM-MD5\nAUTH OAuth2\nAUTH failed\nAUTH user42 was refused\nauth module2\n",
        "redis> AUTH <password>\nredis-cli AUTH $PASSWORD\nmend redis-cli auth handling\nNOAUTH error42\n",
    ]);
}

#[test]
fn cookies() {
    check(&[
        r#"Set-Cookie: a="«RANDOM»"; b="«RANDOM»"; Path=/"#,
        r#"get(url, cookies={"lang": "en", "session": "«RANDOM»"})"#,
        "Cookie: theme=dark; sid=«abcdefgh»; x=«RANDOM»",
        "< set-cookie: id=«RANDOM»; Path=/; HttpOnly",
        r#"{"headers":{"Cookie":"lang=en; auth=«abcdefgh»"}}"#,
        r#"[{"name":"sessionid","value":"«RANDOM»"}]"#,
        "curl -b 'a=«RANDOM»' https://shop.example/;JSESSIONID=«RANDOM»",
        "shop.example\tFALSE\t/\tTRUE\t0\tid\t«RANDOM»\n",
        r#"{"sessionId":"RANDOM","session_id":"RANDOM"}"#,
        "Cookie: session=${id}; cookie = jar.get(name)",
    ]);
}

#[test]
fn credential_files_plain_and_encoded() {
    let key = STANDARD.encode(format!("-----BEGIN EC PRIVATE {}-----\n{}\n", "KEY", RANDOM.repeat(20)));
    let certificate = STANDARD.encode(format!("-----BEGIN CERTIFICATE-----\n{RANDOM}\n"));
    let login = STANDARD.encode("shop:swordfish");
    let docker = STANDARD.encode(format!(r#"{{"auths":{{"r.example":{{"auth":"{login}"}}}}}}"#));
    let account = STANDARD.encode(format!("{{\n  \"client_secret\": \"{RANDOM}\"\n}}"));
    check(&[
        "machine ci.example login shop password «swordfish»\n",
        "machine ci.example\n  login shop\n  password «swordfish»\n",
        "db.example:5432:shop:admin:«sword:fish»\n*:*:*:postgres:«swordfish»",
        &format!(r#"{{"auths":{{"r.example":{{"auth":"«{login}»"}}}}}}"#),
        &format!("    \"auth\": \"«{login}»\"\n"),
        &format!("tls.key: «{key}»\ncertificate-authority-data: {certificate}"),
        &format!("echo «{}\n{}» is it", &key[..76], &key[76..152]),
        &format!(".dockerconfigjson: «{docker}»\nACCOUNT=«{account}»"),
        "SIGNING_KEY_B64=«RANDOM»",
        "apiVersion: v1\ndata:\n  url: «cG9zdGdyZXM6Ly9kYg==»\nkind: Secret\n",
        "apiVersion: v1\nkind: Secret\nstringData:\n  url: «fast-lane»\n---\napiVersion: v1\nkind: ConfigMap\ndata:\n  url: fast-lane\n",
        r#"{"items":[{"data":{"a":"«fast-lane»","b":"«slow-lane»"},"kind":"Secret"},{"data":{"a":"fast-lane"},"kind":"ConfigMap"}]}"#,
        "$ cat a.json\n{\"kind\": \"Secret\",\n \"stringData\": {\n  \"url\": \"«fast-lane»\"\n}}",
        "Private-Lines: 2\n«RANDOM\nRANDOM»\nPrivate-MAC: 0",
        "on this machine the login and password fields are empty; auth: disabled",
    ]);
}

#[test]
fn tokens_in_addresses() {
    check(&[
        "https://discord.com/api/webhooks/1234567890123/«RANDOM».",
        "https://api.telegram.org/bot«123456:RANDOM»/getMe",
        "https://mainnet.infura.io/v3/«RANDOM» https://«RANDOM»@git.example/a.git",
        "https://files.example/a?sv=2020&sig=«RANDOM»&se=1",
        "https://git.example/a/hooks/commit/RANDOM https://docs.example/hooks/use-effect-and-more https://x.example/d/RANDOM",
    ]);
}

#[test]
fn every_later_vendors_key() {
    for (prefix, least) in KEYS {
        assert_masked(&format!(
            "use «{prefix}{}». Or {prefix}{}",
            &RANDOM.repeat(3)[..least],
            "name_".repeat(20)
        ));
    }
}

#[test]
fn versions_and_names_of_secrets_stay() {
    check(&[
        r#"{"registry-auth-token": "^5.0.2", "a-secret": "1.0.0-beta.3", "b-password": "workspace:*"}"#,
        "    \"registry-auth-token\": \"~5.0\",\n    generate-password = \">=1.7,<2\"\n",
        "existingSecret: shop-db-2\nimagePullSecret: \"regcred\"\nauthSecret: \"shop-creds\"\n",
        "DB_SECRET=arn:aws:secretsmanager:eu-west-1:1:secret:shop",
        "password: \"«1.5fishes»\"\nclientSecret: \"«shop-db-2»\"\nexistingSecret: «RANDOM»",
    ]);
}
