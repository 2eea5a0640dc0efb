import { isThirdParty } from '../../../protocol/languages.ts';

/** `packages` matches a whole dependency's name, `files` the end of a path, and `words` the text of a task. */
type Field = { packages: RegExp; files: RegExp | null; words: RegExp };

function field(packages: string, files: string, words: string): Field {
  return {
    packages: new RegExp(`^(?:${packages})$`, 'i'),
    files: files ? new RegExp(`(?:^|/)(?:${files})$`, 'i') : null,
    words: new RegExp(`(?<![\\w-])(?:${words})(?!\\w)`, 'i'),
  };
}

/** Kinds of work that no language's extension shows, keyed by the word that roles use in `domains`. */
const FIELDS = new Map(
  Object.entries({
    android: field('com\\.android\\..+|androidx\\..+', 'AndroidManifest\\.xml', 'android|jetpack compose'),
    aws: field(
      'boto3|botocore|aioboto3|aws[-_](?:sdk|cdk|lambda|config|amplify).*|@aws-.+|(?:github\\.com|hashicorp)/aws(?:/.+)?|software\\.amazon\\..+|com\\.amazonaws.*|AWSSDK\\..+|ex_aws.*',
      'cdk\\.json|samconfig\\.toml|buildspec\\.ya?ml',
      'aws|dynamodb|cloudformation|cloudwatch|cloudfront|fargate|ec2|sqs|s3 buckets?',
    ),
    azure: field(
      '@azure/.+|azure[-_.].+|com\\.azure.*|github\\.com/azure/.+|hashicorp/azurerm',
      '[^/]+\\.bicep',
      'azure|bicep|cosmos ?db',
    ),
    data: field(
      'pyspark|org\\.apache\\.(?:spark|flink|beam).*|apache-(?:airflow|beam|flink).*|dbt-.+|dagster.*|prefect',
      'dbt_project\\.yml|airflow\\.cfg',
      'airflow|dbt|pyspark|dagster|etl|data pipelines?',
    ),
    embedded: field(
      'embedded-hal.*|cortex-m.*|embassy-.+|esp-(?:idf|hal).*|stm32\\w+.*|defmt|rtic|nerves|micropython.*|tinygo\\.org/.+',
      'platformio\\.ini|sdkconfig(?:\\.defaults)?|prj\\.conf|west\\.yml|memory\\.x|FreeRTOSConfig\\.h|[^/]+\\.(?:ino|ioc|dtsi)',
      'firmware|microcontrollers?|(?:free)?rtos|stm32\\w*|esp32\\w*|arduino|no_std|i2c|uart|embedded (?:c|rust|linux|systems?)',
    ),
    games: field(
      'bevy|pygame|phaser|macroquad|com\\.badlogicgames.*',
      'project\\.godot|[^/]+\\.(?:uproject|unity)',
      'godot|unreal engine|unity3d|bevy|gameplay',
    ),
    gcp: field(
      '@google-cloud/.+|google-cloud-.+|cloud\\.google\\.com/.+|com\\.google\\.cloud.*|hashicorp/google',
      'cloudbuild\\.ya?ml',
      'gcp|google cloud|bigquery|gke',
    ),
    gpu: field('cupy.*|pycuda|triton|cudarc|wgpu|pyopencl', '[^/]+\\.(?:cu|cuh|wgsl)', 'cuda|opencl|gpu kernels?'),
    ios: field('', 'Podfile|project\\.pbxproj', 'ios|xcode|uikit|testflight'),
    ml: field(
      'torch(?:vision|audio)?|pytorch.*|tensorflow.*|@tensorflow/.+|keras|jax|flax|scikit-learn|xgboost|lightgbm|transformers|mlflow|onnx.*|candle-(?:core|nn)',
      'dvc\\.yaml|MLproject|[^/]+\\.(?:onnx|safetensors)',
      'machine learning|deep learning|pytorch|tensorflow|scikit-learn|xgboost|neural net\\w*|training (?:loop|data|run)|ml (?:model|pipeline)s?',
    ),
    payments: field(
      'stripe|@stripe/.+|github\\.com/stripe/.+|braintree.*|@paypal/.+|@?adyen.*',
      '',
      'stripe|paypal|adyen|chargebacks?',
    ),
  }),
);

const MANIFEST =
  /(?:^|\/)(?:package\.json|requirements(?:[^/]*|\/[^/]+)\.(?:txt|in)|pyproject\.toml|Pipfile|setup\.(?:py|cfg)|environment\.ya?ml|go\.mod|Cargo\.toml|pom\.xml|build\.gradle(?:\.kts)?|libs\.versions\.toml|Gemfile|composer\.json|mix\.exs|[^/]+\.csproj|(?:versions|providers?|main)\.tf)$/;

/** A comment, a package's own description or an indirect dependency says nothing about the project's work. */
const NOT_A_DEPENDENCY = /^\s*(?:#|\/\/|<!--|["<]?(?:name|description|summary|keywords)"?\s*[=:>])|\/\/ indirect/;

/** One dependency may be incidental. With this many dependencies and files, a field's share is 1. */
const ENOUGH_SIGNS = 4;

export function isManifest(path: string): boolean {
  return MANIFEST.test(path) && !isThirdParty(path);
}

export function fieldsOf(paths: string[]): string[] {
  return [...FIELDS].flatMap(([name, each]) => (filesIn(each, paths).length > 0 ? name : []));
}

export function fieldsNamedIn(text: string): string[] {
  return [...FIELDS].flatMap(([name, { words }]) => (words.test(text) ? name : []));
}

/** How much a project uses each field, from 0 to 1. `manifests` is the text of its manifests, in any format. */
export function fieldShares(paths: string[], manifests: string): Record<string, number> {
  const lines = manifests.split('\n').filter((line) => !NOT_A_DEPENDENCY.test(line));
  const names = [...new Set(lines.flatMap((line) => line.replace(/\s#.*/, '').match(/[@\w][\w./-]*/g) ?? []))];
  return Object.fromEntries(
    [...FIELDS].flatMap(([name, each]) => {
      const signs = names.filter((word) => each.packages.test(word)).length + filesIn(each, paths).length;
      return signs > 0 ? [[name, Math.min(1, signs / ENOUGH_SIGNS)]] : [];
    }),
  );
}

function filesIn({ files }: Field, paths: string[]): string[] {
  return files ? paths.filter((path) => files.test(path) && !isThirdParty(path)) : [];
}
