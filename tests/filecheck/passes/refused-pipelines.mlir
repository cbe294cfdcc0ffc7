// Only listed passes and options run.

// RUN: not ir-explorer opt %s -p 'canonicalise' 2>&1 | FileCheck %s --check-prefix=MISSPELT
// MISSPELT: ir-explorer: error: {{.*}}did you mean 'canonicalize'

// RUN: not ir-explorer opt %s -p 'snapshot-op-locations{filename=x}' 2>&1 | FileCheck %s --check-prefix=UNLISTED
// UNLISTED: ir-explorer: error: {{.*}}there is no pass

// RUN: not ir-explorer opt %s -p 'inline{default-pipeline=snapshot-op-locations}' 2>&1 | FileCheck %s --check-prefix=INNER
// INNER: ir-explorer: error: {{.*}}no value for inline's

// RUN: not ir-explorer opt %s -p 'inline{op-pipelines=x}' 2>&1 | FileCheck %s --check-prefix=OPTION
// OPTION: ir-explorer: error: {{.*}}has no option

// RUN: not ir-explorer opt %s -p 'canonicalize{disable-patterns=a/b}' 2>&1 | FileCheck %s --check-prefix=VALUE
// VALUE: ir-explorer: error: {{.*}}no value for

// RUN: not ir-explorer opt %s -p 'cse{x=1}' 2>&1 | FileCheck %s --check-prefix=NO-OPTIONS
// NO-OPTIONS: ir-explorer: error: {{.*}}it takes none

// RUN: not ir-explorer opt %s -p 'func.func(cse' 2>&1 | FileCheck %s --check-prefix=OPEN
// OPEN: ir-explorer: error: {{.*}}lacks the ')'

// RUN: not ir-explorer opt %s -p 'cse)' 2>&1 | FileCheck %s --check-prefix=CLOSED
// CLOSED: ir-explorer: error: {{.*}}cannot read

// RUN: not ir-explorer opt %s -p 'scf.for(cse)' 2>&1 | FileCheck %s --check-prefix=ANCHOR
// ANCHOR: ir-explorer: error: {{.*}}can be nested under

module {}
