//! The kernels. Each reads the floats `x` and writes the floats `y`, in workgroups of 256 invocations.

pub struct Kernel {
    pub name: &'static str,
    pub groups: u32,
    /// What stands before `main`, and in it. `i` is the invocation's index, and `l` that in its workgroup.
    pub source: [&'static str; 2],
}

/// The number of floats in `x` and in `y`.
pub const LENGTH: usize = 1 << 22;

const ALL: u32 = LENGTH as u32 / 256;

pub const KERNELS: [Kernel; 11] = [
    Kernel {
        name: "GELU by tanh",
        groups: ALL,
        source: ["", "float v = x[i]; y[i] = 0.5 * v * (1.0 + tanh(0.7978846 * (v + 0.044715 * v * v * v)));"],
    },
    Kernel { name: "SiLU", groups: ALL, source: ["", "y[i] = x[i] / (1.0 + exp(-x[i]));"] },
    Kernel {
        name: "Box-Muller: log, sqrt, sin, cos",
        groups: ALL / 2,
        source: [
            "",
            "float r = sqrt(-2.0 * log(abs(x[2 * i]) * 0.2 + 0.01)), angle = x[2 * i + 1];
            y[2 * i] = r * cos(angle); y[2 * i + 1] = r * sin(angle);",
        ],
    },
    Kernel { name: "Scale and add", groups: ALL, source: ["", "y[i] = 1.5 * x[i] + 2.0;"] },
    Kernel {
        name: "Loop of 64 trips",
        groups: ALL / 4,
        source: [
            "",
            "float v = x[i] * 0.1, sum = 0.0;
            for (uint k = 0; k < 64 * gl_NumWorkGroups.y; k++) sum = sum * v + float(k);
            y[i] = sum;",
        ],
    },
    Kernel {
        name: "Loop of 16 trips with a divergent branch",
        groups: ALL / 4,
        source: [
            "",
            "uint n = floatBitsToUint(x[i]) >> 8; float sum = 0.0;
            for (uint k = 0; k < 16 * gl_NumWorkGroups.y; k++) {
                if ((n & 1) == 0) { n >>= 1; sum += 1.0; } else { n = 3 * n + 1; sum *= 0.5; }
            }
            y[i] = sum;",
        ],
    },
    Kernel {
        name: "Mandelbrot: divergent trip counts",
        groups: ALL / 16,
        source: [
            "",
            "precise vec2 c = vec2(i % 512, i / 512) / 200.0 - vec2(2.0, 1.25), z = c; uint k = 0;
            for (; k < 100; k++) {
                precise vec2 squares = z * z;
                if (squares.x > 4.0 || squares.y > 4.0) break;
                z = vec2(squares.x - squares.y, 2.0 * z.x * z.y) + c;
            }
            y[i] = float(k);",
        ],
    },
    Kernel {
        name: "Reduction in Workgroup memory",
        groups: ALL / 4,
        source: [
            "shared float sums[256];",
            "sums[l] = x[i]; barrier();
            for (uint s = 128; s > 0; s >>= 1) { if (l < s) sums[l] += sums[l + s]; barrier(); }
            if (l == 0) y[gl_WorkGroupID.x] = sums[0];",
        ],
    },
    Kernel { name: "Subgroup sum", groups: ALL / 4, source: ["", "y[i] = x[i] - subgroupAdd(x[i]);"] },
    Kernel {
        name: "Product of 256x256 matrices",
        groups: 256,
        source: [
            "",
            "uint row = i / 256, column = i % 256; float sum = 0.0;
            for (uint k = 0; k < 256 * gl_NumWorkGroups.y; k++) sum += x[row * 256 + k] * x[65536 + k * 256 + column];
            y[i] = sum;",
        ],
    },
    Kernel {
        name: "The same in tiles of Workgroup memory",
        groups: 256,
        source: [
            "shared float a[16][16], b[16][16];",
            "uint u = l % 16, v = l / 16, row = gl_WorkGroupID.x / 16 * 16 + v, column = gl_WorkGroupID.x % 16 * 16 + u;
            float sum = 0.0;
            for (uint tile = 0; tile < 256 * gl_NumWorkGroups.y; tile += 16) {
                a[v][u] = x[row * 256 + tile + u]; b[v][u] = x[65536 + (tile + v) * 256 + column]; barrier();
                for (uint k = 0; k < 16; k++) sum += a[v][k] * b[k][u];
                barrier();
            }
            y[row * 256 + column] = sum;",
        ],
    },
];

impl Kernel {
    pub fn glsl(&self) -> String {
        let [declarations, body] = self.source;
        format!(
            "#version 460
            #extension GL_KHR_shader_subgroup_arithmetic : require
            layout(local_size_x = 256) in;
            layout(binding = 0) readonly buffer X {{ float x[]; }};
            layout(binding = 1) writeonly buffer Y {{ float y[]; }};
            {declarations}
            void main() {{ uint i = gl_GlobalInvocationID.x, l = gl_LocalInvocationIndex; {body} }}"
        )
    }
}
