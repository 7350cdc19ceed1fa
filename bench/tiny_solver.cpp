// Ceres's TinySolver on one model of workloads.py. The compiler is given MODEL, POINTS and PARAMETERS.
//
// A model writes residuals r and, if asked, the column-major Jacobian J, in loops that gcc vectorises.
// Sigma is one number, so nothing is weighted: the caller scales the tolerance instead.
#include <ceres/tiny_solver.h>

#include <algorithm>
#include <cmath>
#include <memory>

namespace {

// Columns are padded with zeros to whole vectors, which keeps them aligned and leaves no scalar remainder.
constexpr int N = (POINTS + 7) / 8 * 8;
constexpr int P = PARAMETERS;
using In = const double* __restrict;
using Out = double* __restrict;

// Unrolled first, a short loop would call the scalar exp.
#define EACH_POINT(i) _Pragma("GCC ivdep") _Pragma("GCC unroll 1") for (int i = 0; i < N; ++i)

struct Model {
  static constexpr int kResiduals = N;
  static constexpr int kPredictors = 1;
  static double Prepare(double x) { return x; }  // applied to x once, for all fits
};

struct decay : Model {
  template <bool kJacobian>
  static void Evaluate(In p, In x, In y, Out r, Out J) {
    const double a = p[0], rate = 1 / p[1], c = p[2];
    EACH_POINT(i) {
      const double e = std::exp(-rate * x[i]);
      r[i] = a * e + c - y[i];
      if constexpr (kJacobian) {
        J[i] = e;
        J[N + i] = a * rate * rate * x[i] * e;
        J[2 * N + i] = 1;
      }
    }
  }
};

// Height, centre and width of each Gaussian, then the offset.
struct gauss : Model {
  template <bool kJacobian>
  static void Evaluate(In p, In x, In y, Out r, Out J) {
    AddPeak<kJacobian, true>(p, p[P - 1], x, y, r, J);
    for (int k = 3; k < P - 1; k += 3) AddPeak<kJacobian, false>(p + k, 0, x, y, r, kJacobian ? J + k * N : J);
  }

  template <bool kJacobian, bool kFirst>
  static void AddPeak(In p, double c, In x, In y, Out r, Out J) {
    const double a = p[0], m = p[1], k = 1 / p[2];
    EACH_POINT(i) {
      const double u = (x[i] - m) * k, e = std::exp(-0.5 * u * u);
      r[i] = a * e + (kFirst ? c - y[i] : r[i]);
      if constexpr (kJacobian) {
        const double slope = a * k * e * u;
        J[i] = e;
        J[N + i] = slope;
        J[2 * N + i] = slope * u;
        if constexpr (kFirst) J[(P - 1) * N + i] = 1;
      }
    }
  }
};
using three_peaks = gauss;
using eight_peaks = gauss;

struct lorentz : Model {
  template <bool kJacobian>
  static void Evaluate(In p, In x, In y, Out r, Out J) {
    const double a = p[0], m = p[1], k = 1 / p[2], c = p[3];
    EACH_POINT(i) {
      const double u = (x[i] - m) * k, l = 1 / (1 + u * u);
      r[i] = a * l + c - y[i];
      if constexpr (kJacobian) {
        const double slope = 2 * a * k * l * l * u;
        J[i] = l;
        J[N + i] = slope;
        J[2 * N + i] = slope * u;
        J[3 * N + i] = 1;
      }
    }
  }
};

struct ring : Model {
  template <bool kJacobian>
  static void Evaluate(In p, In x, In y, Out r, Out J) {
    const double a = p[0], rate = 1 / p[1], w = p[2], phi = p[3], c = p[4];
    EACH_POINT(i) {
      const double t = w * x[i] + phi, e = std::exp(-rate * x[i]), wave = e * std::cos(t);
      r[i] = a * wave + c - y[i];
      if constexpr (kJacobian) {
        // gcc would merge sin(t) and cos(t) into one scalar sincos.
        const double slope = -a * e * std::cos(t - M_PI_2);
        J[i] = wave;
        J[N + i] = a * rate * rate * x[i] * wave;
        J[2 * N + i] = slope * x[i];
        J[3 * N + i] = slope;
        J[4 * N + i] = 1;
      }
    }
  }
};

struct spot : Model {
  static constexpr int kPredictors = 2;

  template <bool kJacobian>
  static void Evaluate(In p, In x, In y, Out r, Out J) {
    const double a = p[0], mx = p[1], my = p[2], k = 1 / p[3], c = p[4];
    EACH_POINT(i) {
      const double u = (x[i] - mx) * k, v = (x[N + i] - my) * k, d = u * u + v * v, e = std::exp(-0.5 * d);
      r[i] = a * e + c - y[i];
      if constexpr (kJacobian) {
        const double slope = a * k * e;
        J[i] = e;
        J[N + i] = slope * u;
        J[2 * N + i] = slope * v;
        J[3 * N + i] = slope * d;
        J[4 * N + i] = 1;
      }
    }
  }
};

// x^b = exp(b log x): cheaper than pow, and the Jacobian needs the logarithm anyway.
struct power_law : Model {
  static double Prepare(double x) { return std::log(x); }

  template <bool kJacobian>
  static void Evaluate(In p, In log_x, In y, Out r, Out J) {
    const double a = p[0], b = p[1], c = p[2];
    EACH_POINT(i) {
      const double e = std::exp(b * log_x[i]);
      r[i] = a * e + c - y[i];
      if constexpr (kJacobian) {
        J[i] = e;
        J[N + i] = a * e * log_x[i];
        J[2 * N + i] = 1;
      }
    }
  }
};

// b + a L, with L = 1 / (1 + i u) and u = 2 q (x / f0 - 1). Real parts first, then imaginary ones.
struct resonator : Model {
  static constexpr int kResiduals = 2 * N;

  template <bool kJacobian>
  static void Evaluate(In p, In x, In y, Out r, Out J) {
    const double f0 = p[0], k = 2 / f0, q = p[1], a_re = p[2], a_im = p[3], b_re = p[4], b_im = p[5];
    EACH_POINT(i) {
      const auto put = [i](double* to, int column, double re, double im) {
        to[column * kResiduals + i] = re;
        to[column * kResiduals + N + i] = im;
      };
      const double du_dq = (x[i] - f0) * k, u = q * du_dq, l_re = 1 / (1 + u * u), l_im = -u * l_re;
      const double f_re = a_re * l_re - a_im * l_im, f_im = a_re * l_im + a_im * l_re;
      put(r, 0, f_re + b_re - y[i], f_im + b_im - y[N + i]);
      if constexpr (kJacobian) {
        // d(a L)/du = -i a L²
        const double d_re = f_re * l_im + f_im * l_re, d_im = f_im * l_im - f_re * l_re;
        const double du_df0 = -0.5 * q * k * k * x[i];
        put(J, 0, d_re * du_df0, d_im * du_df0);
        put(J, 1, d_re * du_dq, d_im * du_dq);
        put(J, 2, l_re, l_im);
        put(J, 3, -l_im, l_re);
        put(J, 4, 1, 0);
        put(J, 5, 0, 1);
      }
    }
  }
};

struct Cost {
  using Scalar = double;
  static constexpr int kParts = MODEL::kResiduals / N;  // two for complex data
  // Eigen refuses a fixed-size matrix beyond its stack limit.
  static constexpr bool kFixed = sizeof(double) * MODEL::kResiduals * P <= EIGEN_STACK_ALLOCATION_LIMIT;
  enum { NUM_RESIDUALS = kFixed ? MODEL::kResiduals : Eigen::Dynamic, NUM_PARAMETERS = P };

  int NumResiduals() const { return MODEL::kResiduals; }

  bool operator()(const double* p, double* r, double* J) const {
    J ? MODEL::Evaluate<true>(p, x, y, r, J) : MODEL::Evaluate<false>(p, x, y, r, J);
    ClearPadding(r, kParts);
    if (J) ClearPadding(J, kParts * P);
    return true;
  }

  static void ClearPadding(double* columns, int count) {
    for (int k = 0; k < count; ++k) std::fill_n(columns + k * N + POINTS, N - POINTS, 0.0);
  }

  void SetX(const double* from) {
    for (int k = 0; k < MODEL::kPredictors; ++k)
      for (int i = 0; i < N; ++i) x[k * N + i] = MODEL::Prepare(from[k * POINTS + std::min(i, POINTS - 1)]);
  }

  void SetY(const double* from) {
    y = N == POINTS ? from : padded_y;
    if (N == POINTS) return;
    for (int k = 0; k < kParts; ++k) std::copy_n(from + k * POINTS, POINTS, padded_y + k * N);
  }

  alignas(64) double x[MODEL::kPredictors * N];
  alignas(64) double padded_y[kParts * N] = {};
  const double* y;
};

}  // namespace

// Fit each row of `ys`. A row of `values` holds the start on entry and the result on return.
extern "C" void fit_all(const double* x, const double* ys, double* values, long fits, double tolerance) {
  using Solver = ceres::TinySolver<Cost>;
  static const auto cost = std::make_unique<Cost>();
  static const auto solver = std::make_unique<Solver>();
  cost->SetX(x);
  solver->options.function_tolerance = tolerance;
  for (long fit = 0; fit < fits; ++fit) {
    Eigen::Map<Solver::Parameters> row(values + fit * P);
    Solver::Parameters p = row;
    cost->SetY(ys + fit * Cost::kParts * POINTS);
    solver->Solve(*cost, &p);
    row = p;
  }
}
