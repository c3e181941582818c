export const mean = (values: Float64Array): number => values.reduce((sum, value) => sum + value) / values.length;
