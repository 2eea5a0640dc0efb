import type { RawPath } from '../../git/paths.ts';

/** Made to be committed: they show which settings there are, or hold them encrypted. */
const PUBLIC =
  /(^|[._-])(examples?|samples?|templates?|tmpl|tpl|dist|defaults?|schema|vault|enc|encrypted|sops)([._-]|$)/i;

/** Such as `.env.d.ts` and `id_rsa.pub`, which are about a secret file and are not one. */
const OTHER_FORMAT = /\.(pub|[cm]?[jt]sx?|py|rb|go|rs|md|rst|html|j2|gpg|age)$/i;

const CONVENTIONS: [RegExp, string][] = [
  [/(^|\/)\.env([._-][^/]+|~)?$|\.env$|(^|\/)\.dev\.vars$/i, 'a file of private settings'],
  [/(^|\/)(id_(rsa|dsa|ecdsa|ed25519)([._-][^/]+)?|ssh_host_\w+_key|secring\.\w+)$|\.ppk$/i, 'a private key'],
  [/(^|\/)config\/(master|credentials\/\w+)\.key$/, 'a private key'],
  [/\.(p12|pfx|jks|keystore|kdbx|keytab)$/i, 'a store of keys'],
  [/(^|\/)([._]netrc|\.pgpass|\.git-credentials|\.htpasswd|\.vault-token|\.s3cfg)$/i, 'a file of credentials'],
  [
    /(^|\/)(\.aws\/credentials|\.kube\/config|\.docker\/config\.json|\.(cargo|gem)\/credentials(\.toml)?)$/,
    'a file of credentials',
  ],
  [/(^|\/)(\.credentials|application_default_credentials|credentials\.tfrc)\.json$/, 'a file of credentials'],
  [/\.tfstate(\.backup)?$/, "Terraform's state, which holds credentials"],
];

/** Why a file of this name is a secret whatever it holds, if it is. */
export function reasonInName(path: RawPath): string | undefined {
  const name = path.slice(path.lastIndexOf('/') + 1);
  const kind = CONVENTIONS.find(([pattern]) => pattern.test(path))?.[1];
  return kind && !PUBLIC.test(name) && !OTHER_FORMAT.test(name) ? `is named like ${kind}` : undefined;
}
