const ALPHABET = 'aB3dE6gH9jK2mN5pQ8sT1vW4yZ7';
let drawn = 0;

/** Made-up secrets are generated, so that no scanner finds one in the source. */
function random(length, alphabet = ALPHABET) {
  let seed = ++drawn * 7919;
  const next = () => {
    seed = (seed * 48271) % 2147483647;
    return alphabet[seed % alphabet.length];
  };
  return `${alphabet[2]}${Array.from({ length: length - 1 }, next).join('')}`;
}
const hex = (length) => random(length, 'ab0123456789cdef');
const kind = (name, before, secret, after = '') => ({ name, secret, text: before + secret + after });

export const SECRETS = [
  kind('GitHub token', 'ghp_', random(36)),
  kind('GitHub fine-grained token', 'github_pat_', random(60)),
  kind('GitLab token', 'glpat-', random(20)),
  kind('Anthropic key', 'sk-ant-api03-', random(90)),
  kind('OpenAI project key', 'sk-proj-', random(60)),
  kind('OpenAI key', 'sk-', random(48)),
  kind('Stripe key', 'sk_live_', random(24)),
  kind('Stripe webhook secret', 'whsec_', random(32)),
  kind('AWS key id', 'AKIA', random(16, 'AB2CDEFGH34567')),
  kind('AWS secret key', 'aws_secret_access_key = ', `${random(20)}/${random(19)}`),
  kind('Google API key', 'AIza', random(35)),
  kind('Google OAuth token', 'ya29.', random(60)),
  kind('Google client secret', 'GOCSPX-', random(28)),
  kind('Slack token', 'xoxb-', random(40)),
  kind('Slack webhook', 'https://hooks.slack.com/services/T01/B01/', random(24)),
  kind('Discord webhook', 'https://discord.com/api/webhooks/123/', random(60)),
  kind('Telegram bot token', '123456789:AA', random(33)),
  kind('npm token', 'npm_', random(36)),
  kind('PyPI token', 'pypi-Ag', random(60)),
  kind('Hugging Face token', 'hf_', random(34)),
  kind('Docker token', 'dckr_pat_', random(27)),
  kind('DigitalOcean token', 'dop_v1_', hex(64)),
  kind('SendGrid key', `SG.${random(22)}.`, random(43)),
  kind('Twilio key', 'SK', hex(32)),
  kind('Shopify token', 'shpat_', hex(32)),
  kind('Vault token', 'hvs.', random(30)),
  kind('Tailscale key', 'tskey-auth-', random(30)),
  kind('Azure storage key', 'AccountName=a;AccountKey=', random(86), '==;'),
  kind('signed URL', 'https://example.com/a?sv=1&sig=', random(44)),
  kind('JWT', `eyJ${random(17)}.eyJ${random(30)}.`, random(43)),
  kind('private key', '-----BEGIN OPENSSH PRIVATE KEY-----\n', random(70), '\n-----END OPENSSH PRIVATE KEY-----'),
  kind('database URL', 'postgres://app:', random(12), '@db.example.com/app'),
  kind('Redis URL', 'redis://:', random(12), '@localhost:6379'),
  kind('bearer header', 'Authorization: Bearer ', random(30)),
  kind('basic header', '-H "Authorization: Basic ', random(24), '"'),
  kind('API key header', 'X-Api-Key: ', random(24)),
  kind('cookie', 'Cookie: session=', random(32)),
  kind('password variable', 'DB_PASSWORD=', random(12, 'qwrtzpsdfg')),
  kind('password in JSON', '{"password": "', `${random(5)} ${random(5)}!`, '"}'),
  kind('password in YAML', 'password: ', random(10)),
  kind('password in prose', 'the password is ', random(10)),
  kind('password in Markdown', '**Password:** `', random(10), '`'),
  kind('key in prose', 'API key: ', hex(24)),
  kind('Rails secret', 'SECRET_KEY_BASE=', hex(64)),
  kind('dotted password', 'DB_PASSWORD=', `${random(8, 'qwrtzp')}.${random(5, 'qwrtzp')}`),
  kind('password flag', 'cli --password=', random(10)),
  kind('curl user', 'curl -u admin:', random(10), ' https://example.com'),
  kind('mysql flag', 'mysql -u root -p', random(10)),
];
