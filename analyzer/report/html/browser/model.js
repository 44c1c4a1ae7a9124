// The data that report_view.cc and kernel_view.cc write. Null is unknown. An array "by side" has
// an element for each of its test's `sides`.

/**
 * @typedef {"slower" | "faster" | "same" | "inconclusive"} Verdict
 *
 * @typedef {object} Report
 * @property {string} version
 * @property {string[]} paths Of a, and of b in a comparison.
 * @property {boolean} isSuite Otherwise its one test is the whole program.
 * @property {Verdict?} verdict
 * @property {string} headline
 * @property {Gate[]} gates
 * @property {string[]} warnings
 * @property {Waterfall?} waterfall Over all the tests of a suite.
 * @property {string[]} classes Of instructions, in the order of a `mix`.
 * @property {Test[]} tests
 *
 * @typedef {object} Gate
 * @property {string} flag
 * @property {"passed" | "unjudged" | "tripped"} status
 * @property {string} summary
 * @property {{status: string, test: string?, text: string}[]} reasons
 *
 * @typedef {object} Waterfall
 * @property {string} parts Those of the run that its ends measure.
 * @property {number[]} endsNs
 * @property {{title: string, ns: number, explained: boolean}[]} steps
 *
 * @typedef {object} Test
 * @property {string} name
 * @property {string[]} sides The names of those that it ran on.
 * @property {Verdict?} verdict
 * @property {string} headline
 * @property {string} setting
 * @property {string[]} remarks What the headline leaves out.
 * @property {number?} deltaNs
 * @property {number?} referenceNs What the change is a percentage of.
 * @property {(number | null)[]} workNs By side, as are the next three.
 * @property {(number | null)[]} wallNs
 * @property {(number | null)[]} estimatedNs
 * @property {number[]} runs
 * @property {Waterfall?} waterfall
 * @property {Account[]} causes
 * @property {number?} unexplainedNs
 * @property {string[]} unexplainedNotes
 * @property {string[]} ruledOut
 * @property {number?} ruledOutIn An index into `kernels`.
 * @property {Account[]} findings
 * @property {Part[]} parts
 * @property {{title: string, values: (string | null)[], growth: string?}[]} counters
 * @property {string[]} warnings
 * @property {string[]} notes
 * @property {Kernel[]} kernels
 *
 * @typedef {object} Part
 * @property {string} title
 * @property {number[]} ns By side.
 * @property {("same" | "unsettled" | "changed")?} outcome Null if it is not judged.
 * @property {number?} noiseNs
 *
 * @typedef {object} Account A cause or a finding.
 * @property {string} id
 * @property {string} title
 * @property {number?} ns What a cause cost.
 * @property {string} [side] Where a finding is: a, b or both.
 * @property {number?} [kernel] An index into its test's `kernels`.
 * @property {string[]} evidence
 * @property {{label: string, file: string}[]} source
 * @property {string} advice
 *
 * @typedef {object} Kernel
 * @property {string} name
 * @property {string} process
 * @property {number?} deltaNs Over as many launches as both sides made.
 * @property {boolean} changed By more than its noise.
 * @property {boolean?} identical In its machine code.
 * @property {"static" | "sampled" | "executed"} basis Of `lines` and of each side's `mix`.
 * @property {{label: string, counts: (number | null)[]}[]} lines
 * @property {Account[]} causes
 * @property {Account[]} findings
 * @property {(Build | null)[]} sides Null where it didn't run.
 *
 * @typedef {object} Build A kernel on one side.
 * @property {string} name In full.
 * @property {number} launches
 * @property {number} timedLaunches
 * @property {number} probedLaunches
 * @property {number?} totalNs
 * @property {number?} medianNs
 * @property {number[]} rankedNs Timed launches at evenly spaced ranks.
 * @property {string?} shape The one that took most time.
 * @property {number} shapes
 * @property {number?} sharedBytes
 * @property {number?} localBytes
 * @property {number?} registers
 * @property {number?} occupancy
 * @property {string?} limiter
 * @property {number[][]} steps The most registers that each level of occupancy allows, and the level.
 * @property {number[]?} mix
 * @property {string?} math
 * @property {string?} options
 * @property {string} denormalMode
 * @property {string} subnormals
 * @property {Stretch[]?} overRun
 * @property {string[]} notProbed
 * @property {string[]} notChecked
 *
 * @typedef {{first_launch: number, checked_launches: number, inputs: number, results: number}} Stretch
 *
 * @typedef {Build & {side: string}} SideBuild
 */

export {};
