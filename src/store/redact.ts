export const REDACTED = '[redacted]';

// Every repetition is bounded or cannot fail after it, so no input takes more than linear time.
const TOKENS = [
  '(?:gh[pousr]|ghs)_[A-Za-z0-9]{20,}',
  'github_pat_\\w{20,}',
  'gl(?:pat|ptt|rt|dt|cbt|oas)-[\\w.-]{16,}',
  'sk-(?:ant|proj|svcacct|admin|or|live|test)-[\\w-]{16,}',
  'sk-[A-Za-z0-9]{20,}',
  '[sr]k_(?:live|test)_\\w{12,}',
  'whsec_[\\w+/=]{20,}',
  '(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}',
  'AIza[\\w-]{30,}',
  'ya29\\.[\\w.-]{20,}',
  'GOCSPX-[\\w-]{20,}',
  'x(?:ox[abeprs]|app)-[\\w-]{10,}',
  'npm_[A-Za-z0-9]{30,}',
  'pypi-Ag[\\w-]{30,}',
  'hf_[A-Za-z0-9]{30,}',
  '(?:gsk|r8|rubygems|lin_api|ntn|secret|sbp|shp(?:at|ss|ca|pa))_[A-Za-z0-9]{32,}',
  '(?:xai|pplx|key|pul|nvapi)-[A-Za-z0-9]{32,}',
  '(?:do[opr]_v1|dckr_pat|glsa|glc|sntry[su]|figd|pscale_(?:tkn|pw)|nfp|sb_secret)_[\\w=+-]{20,}',
  '(?:tskey|PMAK|sq0(?:atp|csp)|AGE-SECRET-KEY)-[\\w-]{20,}',
  '(?:hv[sbr]|dp\\.(?:pt|st|sa))\\.[\\w.-]{24,}',
  'SG\\.[\\w-]{16,32}\\.[\\w-]{30,}',
  'SK[0-9a-f]{32}',
  'dapi[0-9a-f]{32}',
  'ATATT3[\\w=-]{30,}',
  '\\d{8,10}:AA[\\w-]{30,}',
  'eyJ[\\w-]{8,}\\.eyJ[\\w-]{8,}\\.[\\w-]*',
  '[MNO][\\w-]{23,25}\\.[\\w-]{6}\\.[\\w-]{27,}',
];
const TOKEN = new RegExp(`(?<![\\w-])(?:${TOKENS.join('|')})`, 'g');
const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,8}-----[\s\S]*?(?:-----END [A-Z ]{1,50}-----|$)/g;
const PRIVATE_SPAN = /<private>[\s\S]*?(?:<\/private>|$)/gi;

/** In each of these the first group stays and the rest is the secret. */
const INTRODUCED = [
  /(:\/\/[^\s:/@]{0,100}:)(?![$<{])[^\s/]{1,200}(?=@)/g,
  /(hooks\.slack\.com\/(?:services|workflows)\/|discord(?:app)?\.com\/api\/webhooks\/)[\w/-]{16,}/g,
  /(authorization["']?\s{0,3}[:=]\s{0,3}["']?(?:bearer|basic|token) |\bbearer (?=[\w.~+/=-]{0,80}\d))[\w.~+/=-]{8,}/gi,
  /(\bcurl [^\n]{0,200}?(?:-u|--user) ["']?[^\s:]{1,80}:|\bmysql\w{0,5} [^\n]{0,200}?(?<= )-p|\bsshpass -p ?|--(?:password|token|api-key|secret) (?=\S{0,80}\d))(?![$<-])\S{3,}/g,
  /([?&](?:sig|signature|x-amz-signature|key|access_token)=|\bcookie: ?(?=\w{1,40}=))[\w%+/=.;-]{16,}/gi,
];
const ASSIGNED =
  /((?:passw(?:or)?d|passphrase|[_.]pwd|[_.]pass|secret|token|(?:api|access|secret|private|account|auth|license|encryption|signing|master)[_ -]?key(?:_base)?|credentials?)(?:\\?["'`]|\*\*)?[ \t]{0,3}(?:=>|:=|[:=：]|\bis\b:?)(?:\*\*)?[ \t]{0,3})(\\?"[^"\n]{4,300}"|'[^'\n]{4,300}'|`[^`\s]{4,300}`|[^\s"'`,;]{4,})/gi;
/** Most text has none of these, and then costs two scans instead of nine. */
const CLUE = /pass|pwd|secret|token|key|credential|:\/\/|bearer|authorization|curl |mysql|cookie|hooks|<private>|sig/i;

/** Tells `password=hunter2` from code such as `token = getToken()` and prose such as `token: expired`. */
function isLiteralSecret(label: string, value: string): boolean {
  const quoted = /^\\?["']/.test(value);
  const bare = quoted || value.startsWith('`') ? value.replace(/^\\?.|\\?.$/g, '') : value;
  const isPassword = /^[_.]?p(?:ass|wd)/i.test(label);
  if (/^(?:[$<{[(%*&=/~]|\.\.?\/|process\.|os\.)/.test(bare) && !/^\$\S*[!@#%^]/.test(bare)) return false;
  if (/^[_A-Z-]+=$/.test(label) && !bare.includes('(')) return isPassword || bare.length >= 8;
  if (!quoted && /^[a-z_][\w.?]*(?:[([<]|\.[a-z_]+[)}]*$)/i.test(bare)) return false;
  const mixed = /\d/.test(bare) && /[a-z]/i.test(bare) && !bare.includes(' ');
  if (/\bis\b/.test(label)) return mixed && bare.length >= (isPassword ? 6 : 16);
  if (isPassword) return quoted || /[\d!@#%^]/.test(bare);
  return (mixed && bare.length >= 8) || (quoted && /^[a-z+/=]{24,}$/i.test(bare));
}

/** Removes `<private>` spans and secrets. All text passes through here before it is stored, and before it is cut. */
export function redact(text: string): string {
  let clean = text.replaceAll('\0', '');
  if (CLUE.test(clean)) {
    clean = clean.replace(PRIVATE_SPAN, '').replace(PRIVATE_KEY, REDACTED);
    for (const pattern of INTRODUCED) clean = clean.replace(pattern, `$1${REDACTED}`);
    clean = clean.replace(ASSIGNED, (whole, label: string, value: string) =>
      isLiteralSecret(label, value) ? label + REDACTED : whole,
    );
  }
  return clean.replace(TOKEN, REDACTED);
}

/** Plain data with every string changed. `field` is the name that the string stands under. */
export function mapStrings<T>(value: T, change: (text: string, field: string) => string, field = ''): T {
  if (typeof value === 'string') return change(value, field) as T;
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change, field)) as T;
  if (!value || typeof value !== 'object') return value;
  const changed = { ...value };
  for (const key in changed) changed[key] = mapStrings(changed[key], change, key);
  return changed;
}

export const redactAll = <T>(value: T): T => mapStrings(value, redact);
